// The parts of /api/v1/status that the page uses. docs/metrics.md describes them.

export type Labels = Record<string, string>;

interface Titled {
  name: string;
  title: string;
  help: string;
}

export interface Counter extends Titled {
  has_culprits: boolean;
}

export interface Culprit {
  name: string;
  share: number | null;
}

export interface Metric extends Titled {
  label_value: string;
  formula: string;
  percent: boolean;
}

/** A row of one bundle's table. The page merges the lines of a series into one row. */
export interface Line {
  labels: Labels;
  instances: number;
  seconds: number;
  coverage: number | null;
  packets: number | null;
  packets_reason: string | null;
  counts: (number | null)[];
  count_reasons: (string | null)[];
  values: (number | null)[];
  value_reasons: (string | null)[];
  /** By counter, with the largest share first. */
  culprits?: Record<string, Culprit[]>;
  verdict?: { summary: string; declined: string; path: string[]; tied: string[]; first: string[] };
}

export interface Table {
  core_type: string;
  counters: Counter[];
  metrics: Metric[];
  rows: Line[];
}

export interface Bundle {
  name: string;
  description: string;
  status: string;
  up: boolean;
  message: string;
  instances: { counting: number; missing: number };
  left_out: { title: string; core_type: string; reason: string }[];
  tables: Table[];
}

export interface Target {
  name: string;
  scope: string;
  labels: Labels;
  infos: Labels[];
  packet_source: { up: boolean; message: string } | null;
  bundles: Bundle[];
}

export interface Cpu {
  cpu: number;
  socket: number;
  core: number;
  isolated: boolean;
}

export interface Status {
  version: string;
  window_seconds: number;
  host: { name: string; cpu_id: string; microarchitecture: string; has_pmu: boolean; cpus: Cpu[] };
  reasons: Record<string, string>;
  last_reload: { successful: boolean; time: number; error: string };
  targets: Target[];
}
