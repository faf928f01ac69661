type Point = [number, number];
/** xmin, ymin, xmax, ymax, in the image's pixels. */
type Box = [number, number, number, number];
type Tool = "point" | "box" | "outline";

interface Mark {
  label: string;
  point?: Point;
  box?: Box;
  degrees?: number;
  outline?: Point[];
  ignore?: boolean;
}
interface Entries {
  marks: Mark[];
  done: Box[];
  rejected: { box: Box }[];
}
interface Change {
  image: number;
  add: Partial<Entries>;
  remove: Partial<Entries>;
}
interface Proposal {
  mark: Mark;
  box: Box;
  score: number;
}
interface Picture {
  name: string;
  title: string;
  width: number;
  height: number;
  bands: string[];
  fault: string | null;
}
interface Class {
  name: string;
  marks: number;
  size: number | null;
}
interface Job {
  title: string;
  step: string;
  share: number;
  time_left: string;
  is_running: boolean;
  outcome: string | null;
  fault: string | null;
  notes: string[];
}
interface Status {
  revision: number;
  version: number;
  runs: number;
  hasResults: boolean;
  hasAudit: boolean;
  estimates: Record<string, [objects: number, f1: number][]>;
  notes: string[];
  job: Job | null;
}
interface Total {
  detected: number;
  estimate: number;
  low: number;
  high: number;
  plots: number;
  more_plots: number;
}
interface Audit {
  folder: string;
  classes: string[];
  counts: (number[] | null)[];
  totals: Record<string, Total>;
  notes: string[];
}
