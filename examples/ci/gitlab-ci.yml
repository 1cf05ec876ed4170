# Copy into .gitlab-ci.yml. It needs a runner with a GPU and Bankwatch installed, and two CI/CD
# variables: BANKWATCH_SERVER, and BANKWATCH_TOKEN_FILE, of the type File and not protected, with a
# token that may ingest and read.
# The default branch makes the baseline, and merge requests are compared with it. Unless it is
# main or master, name it in the daemon's --baseline-branches.
bankwatch:
  tags: [gpu]
  rules:
    - if: $CI_PIPELINE_SOURCE == "merge_request_event"
    - if: $CI_COMMIT_BRANCH == $CI_DEFAULT_BRANCH
  variables:
    BANKWATCH_WORKLOAD: $CI_PROJECT_PATH/benchmark
    BANKWATCH_RUN: gitlab-$CI_JOB_ID
  script:
    - make benchmark
    - |
      status=0
      bankwatch run --check -- ./benchmark || status=$?
      if [ "$status" -le 2 ]; then
        bankwatch check --markdown >verdict.md || true
      fi
      exit "$status"
  artifacts:
    when: always
    expose_as: Bank conflicts
    paths: [verdict.md]
