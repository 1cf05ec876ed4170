// The replies of the daemon, as far as the page reads them. docs/api.md has their meaning.

declare namespace Api {
  type Measure = number | null;
  type Text = string | null;
  type GpuStatus = 'measuring' | 'idle' | 'silent' | 'unmeasurable';
  type Status = GpuStatus | 'degraded';
  type Verdict = 'not_measured' | 'cost_unknown' | 'worth_a_look' | 'traffic_uncounted'
    | 'too_little_measured' | 'nothing_worth_fixing';

  interface List<Item> { items: Item[]; next: Text }
  interface Ranking<Item> extends List<Item> { total: Figures }
  type Runs = List<Run>;

  interface Counts {
    duration_ns: Measure;
    load_conflicts: Measure;
    store_conflicts: Measure;
    load_wavefronts: Measure;
    store_wavefronts: Measure;
  }

  interface Figures extends Counts {
    launches: number;
    measured_launches: number;
    timed_launches: number;
    degree: Measure;
    all_degree: Measure;
    lost_seconds: Measure;
    lost_share: Measure;
    gpu_seconds: Measure;
    measured_share: Measure;
    likely_gain_seconds: Measure;
    shared_share: Measure;
    dram_share: Measure;
    tensor_share: Measure;
    l2_bytes: Measure;
    bound: 'dram' | 'shared' | 'tensor' | 'other' | null;
    unmeasured_gpu_hours: number;
    verdict: Verdict;
  }

  interface Launch extends Counts { all_conflicts: Measure; all_wavefronts: Measure }
  interface Problem { code: string; message: Text }
  interface Attachment { mode: string; reason: Text; time: string }
  interface Reason { code: string; cause: string; fix: string; gpus?: Measure }
  interface Interval extends Figures { time: string }

  interface Point extends Interval {
    run: Text;
    team: Text;
    runs: number;
    commit: Text;
    branch: Text;
    baseline: boolean | null;
  }

  interface Kernel extends Figures {
    id: string;
    name: string;
    short_name: string;
    workload: string;
    gpu_model: string;
    last_seen: Text;
  }

  interface Shape extends Figures {
    method: string;
    grid: number[] | null;
    block: number[] | null;
    shared_bytes: Measure;
  }

  interface Line {
    file: Text;
    line: Measure;
    offset: Measure;
    access: string;
    wavefronts: number;
    excess_wavefronts: number;
    degree: Measure;
  }

  interface BankRequest {
    wavefronts: number;
    conflicting_lanes: number[];
  }

  interface Fix {
    array: string;
    text: string;
    code: Text;
    cute: Text;
    element_bytes: number;
    access_bytes: number;
    addresses_before: Measure[];
    addresses: Measure[];
    before: BankRequest;
    after: BankRequest;
  }

  interface KernelDetail extends Kernel {
    fixes?: Fix[];
    obstacles?: Fix[];
    races?: {text: string}[];
    symbols: string[];
    shapes: Shape[];
    advice: Text;
    vendor: boolean;
    lines: Line[];
    registers: Measure;
    local_bytes: Measure;
    occupancy: Measure;
    lines_run: Text;
    lines_current: boolean;
  }

  interface Run extends Figures {
    id: string;
    workload: string;
    time: string;
    last_seen: string;
    team: Text;
    job: Text;
    user: Text;
    cluster: Text;
    commit: Text;
    branch: Text;
    baseline: boolean;
    labels: Record<string, string>;
    libraries: Record<string, string>;
    problems: Problem[];
    attachment?: Attachment[];
  }

  interface Gpu extends Figures {
    gpu_uuid: Text;
    gpu_model: string;
    host: Text;
    driver: Text;
    last_seen: string;
    run: string;
    workload: string;
    team: Text;
    rank: Measure;
    status: GpuStatus;
    slowdown: Measure;
    straggler: boolean | null;
    slow_runs: Measure;
    reason: Reason | null;
  }

  interface Host extends Figures {
    host: Text;
    status: Status;
    last_seen: Text;
    last_heartbeat: Text;
    waiting: Measure;
    dropped: Measure;
    gpus: Record<GpuStatus, number>;
    reasons: Reason[];
  }

  interface Regression {
    id: string;
    kind: 'conflicts' | 'duration' | 'workload' | 'time';
    state: 'open' | 'resolved' | 'accepted' | 'withdrawn';
    workload: string;
    gpu_model: string;
    team: Text;
    user: Text;
    kernel_id: Text;
    kernel: Text;
    short_name: Text;
    figure: string;
    before: number;
    after: number;
    confidence: Measure;
    like_for_like: boolean;
    gradual: boolean;
    within_run: boolean;
    seconds_at_stake: Measure;
    share_at_stake: Measure;
    time: string;
    opened: string;
    first_run: string;
    first_commit: Text;
    last_good_run: Text;
    last_good_commit: Text;
    resolved_run: Text;
    driver_before: Text;
    driver_after: Text;
    cause: Text;
    library_changes: Text;
    part_of: Text;
    detail: Text;
    diff: Diff | null;
    kernel_gone: boolean;
    muted: boolean;
  }

  type DiffPart = 'slower' | 'more_often' | 'new' | 'gone' | 'idle';

  interface DiffKernel { kernel: string; short_name: string; launches: number; duration_ns: number }

  interface DiffItem {
    kernel_id: Text;
    kernel: string;
    short_name: string;
    part: DiffPart;
    change: number;
    detail: Text;
    base: DiffKernel | null;
    head: DiffKernel | null;
  }

  interface VersionChange { name: string; before: string; after: string }

  interface Diff {
    change: Measure;
    uncertainty: Measure;
    summary: Text;
    code: Text;
    reason: Text;
    fix: Text;
    parts: Record<DiffPart, Measure>;
    across_gpu_models: boolean;
    versions?: VersionChange[];
    items: DiffItem[];
  }

  interface Upgrade extends VersionChange {
    team: Text;
    workload: string;
    gpu_model: string;
    change: number;
    comparisons: number;
    at_same_commit: number;
    base: Text;
    head: string;
  }

  interface Rule { team: Text; kernel_id: Text; kernel: Text; muted: boolean | null }

  interface Me {
    name: Text;
    via: 'proxy' | 'token' | 'none';
    teams: string[] | null;
    rights: string[];
  }

  interface Change {
    time: string;
    who: Text;
    action: string;
    reason: Text;
    team: Text;
    workload: Text;
    kernel_id: Text;
    kernel: Text;
    regression: Text;
    run: Text;
    detail: Text;
  }

  interface Period extends Figures { regressions: Measure; open_regressions: Measure }
  interface ReportRow extends Period { group: Text; previous: Period }

  interface Report extends List<ReportRow> {
    since: string;
    until: string;
    previous_since: string;
    history_since: Text;
    total: ReportRow;
  }

  interface Matches<Item> { items: Item[]; more: boolean }
  type FoundRun = Pick<Run, 'id' | 'workload' | 'team' | 'time' | 'job' | 'user' | 'commit' | 'branch'>;
  type FoundKernel = Pick<Kernel, 'id' | 'name' | 'short_name' | 'workload' | 'gpu_model'>
    & { time: string };

  interface Found {
    runs: Matches<FoundRun>;
    hosts: Matches<{ name: string }>;
    workloads: Matches<{ name: string }>;
    kernels: Matches<FoundKernel>;
  }

  interface Compared {
    detail: Text;
    kernel_id: string;
    kernel: string;
    short_name: string;
    verdict: 'regressed' | 'slower' | 'improved' | 'unchanged' | 'not_compared';
    base_kernel: Text;
    new: boolean;
    regressed: boolean | null;
    reason: Text;
    muted: boolean;
    before: Measure;
    after: Measure;
    like_for_like: boolean;
    duration_before_ns: Measure;
    duration_after_ns: Measure;
  }

  interface Comparison {
    time: { regressed: boolean | null; diff: Diff | null };
    outcome: 'passed' | 'failed' | 'no_verdict';
    reason: string;
    fix: Text;
    compared_share: Measure;
    baseline: boolean;
    base_runs: number;
    base: Text;
    base_workload: Text;
    lost_share: { regressed: boolean | null; before: Measure; after: Measure };
    items: Compared[];
  }
}
