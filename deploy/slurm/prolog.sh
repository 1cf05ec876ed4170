#!/bin/sh
# Slurm's Prolog: notes that the job's user may use the job's account, for the node's shipper.
# Usage: slurm-prolog [FOLDER]
#
# Slurm runs it as root, with variables that the job cannot set. Any status but 0 drains the node.

PATH=/usr/bin:/bin
folder=${1:-/var/spool/bankwatch-accounts}

case $SLURM_JOB_USER:$SLURM_JOB_ACCOUNT in
*/* | :* | *:) ;;
*) (umask 022 && mkdir -p "$folder" && touch "$folder/$SLURM_JOB_USER:$SLURM_JOB_ACCOUNT") ;;
esac
exit 0
