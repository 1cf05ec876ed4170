// What each figure means, shown where it stands.

export const MEANING = {
  degree: 'Shared-memory cycles spent, over those needed without conflicts. 1 is conflict-free, '
    + 'and 32 is the worst for 32-bit accesses. Waits for other traffic can add a little.',
  allDegree: 'All shared traffic means atomics, cp.async and matrix instructions, as well as '
    + 'loads and stores.',
  lost: 'At most this much GPU time went to bank conflicts, scaled from measured launches to all. '
    + 'A kernel that waits on global memory anyway loses less.',
  share: 'Time lost over the GPU time of the same launches. An upper bound, rounded up. From 1% '
    + 'on, conflicts are worth a look.',
  gpuTime: 'How long the launches ran, added over GPUs and scaled from recorded launches to all.',
  measured: 'The part of the GPU time for which there are counters. Under 80%, a low cost proves '
    + 'nothing.',
  launches: 'Launches recorded. Sampling records only a small part of a job\'s launches.',
  perLaunch: 'The mean duration of the recorded launches.',
  trend: 'The degree over the time range, on a scale of its own. The grey line is 1.',
  atStake: 'At most this much GPU time went to the change in the first two hours of the first bad '
    + 'run, which is this share of the workload\'s.',
  cause: 'What changed when it rose: the commit, the driver, either of them, or else only the run.',
  method: 'sampled: short windows of a running job. exact: every launch, one at a time. '
    + 'imported: from Nsight Compute.',
  grid: 'Blocks in the launch, in x, y and z.',
  block: 'Threads in a block, in x, y and z.',
  sharedBytes: 'Shared memory that one block uses.',
  wavefronts: 'A wavefront is one cycle of shared-memory work. Each conflict adds one.',
  excess: 'Wavefronts beyond those that a conflict-free access needs, and this line\'s part of '
    + 'all such wavefronts listed.',
  rank: 'The process\'s number in a job that has several.',
  slowdown: 'How much longer it takes than the run\'s other GPUs for the same kernels, in its '
    + 'latest windows. From 10% on it is a straggler. NCCL\'s kernels do not count.',
  state: 'Open: still worse. Resolved: a later run recovered. Accepted: the new normal. '
    + 'Withdrawn: late data disproved it. Muted: sends no alerts and fails no check.',
};
