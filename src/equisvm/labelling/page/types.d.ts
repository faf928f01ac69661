type Point = [number, number];
/** xmin, ymin, xmax, ymax, in the image's pixels. */
type Box = [number, number, number, number];
type Kind = "point" | "box" | "outline";
type Tool = Kind | "move" | "erase" | "measure";

interface Mark {
  /** The identity of its class. */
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
  add: Partial<Entries>;
  remove: Partial<Entries>;
}
interface Proposal {
  mark: Mark;
  box: Box;
  score?: number;
  classScore?: number | null;
}
/** Too many objects to send. For each class, their number and the x and y of some. */
type Crowd = Record<string, { count: number; dots: number[] }>;
interface Place {
  image: string;
  box: Box;
}
interface Channel {
  number: number;
  name: string;
  /** What the setting of the channels to learn from calls it. */
  band: number | string;
}
interface Look {
  isShown: boolean;
  colour: string;
  black: number;
  white: number;
}
interface Picture {
  id: string;
  file: string;
  name: string;
  title: string;
  fault: string | null;
  width: number;
  height: number;
  plane: { series: number; time: number; depth: number } | null;
  series: string | false;
  well: string | null;
  channels: Channel[];
  learned: number[];
}
interface Class {
  id: string;
  name: string;
  colour: string;
  size: number | null;
  kind: Kind;
  marks: number;
  total: number | null;
}
interface Job {
  id: string;
  title: string;
  step: string;
  share: number;
  time_left: string;
  is_running: boolean;
  outcome: string | null;
  download: string | null;
  fault: string | null;
  notes: string[];
}
interface Status {
  revision: string;
  listing: string;
  version: number;
  /** When the audit's counts were last saved, perhaps by a spreadsheet. */
  plots: number | null;
  isLearningOutlines: boolean;
  notes: string[];
  job: Job | null;
}
interface Settings {
  threshold: number;
  bands: (number | string)[] | null;
  pixel_size: string | null;
  distinct_photos: boolean;
  control: string | null;
  model: number | null;
  run: number | null;
  audit: number | null;
}
interface Made {
  number: number;
  time: string;
}
interface Member {
  group: string;
  replicate: string;
}
interface Summary {
  classes: Class[];
  files: Record<
    string,
    Member & { isCounted: boolean; series: Record<number, { marks: number; done: number; count: number }> }
  >;
  settings: Settings;
  count: { origin: string; reasons: string[]; covered: number; overlapping: number } | null;
  means: Record<string, Record<string, [mean: number, deviation: number, objects: number]>> | null;
  models: (Made & { openedFrom: string | null; marks: number })[];
  runs: (Made & { images: number })[];
  audits: (Made & { run: number | null })[];
  hasAudit: boolean;
  formats: Record<string, string>;
  advice: { is_enough: boolean; word: string; evidence: string; curve: [objects: number, f1: number][] };
  /** About the model and the run. */
  warnings: { text: string; places: Place[] }[];
  /** About the folder. */
  notes: string[];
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
  number: number;
  origin: string;
  reasons: string[];
  classes: { name: string; colour: string }[];
  counts: (number[] | null)[];
  totals: Total[];
  hasFigure: boolean;
  notes: string[];
}
interface Click {
  point: Point;
  detection: number | null;
  label: number | null;
}
interface Plot {
  audit: number;
  number: number;
  image: string | null;
  name: string;
  box: Box;
  ground: Box[];
  objectSize: number;
  detections: { id: number; label: number; box: Box; isInside: boolean }[];
  clicks: Click[];
}
interface Action {
  keys: string[];
  text: string;
  run: () => unknown;
  /** The steps in which it works. By default, those that mark. */
  steps?: string[];
  canRun?: () => unknown;
  isOn?: () => boolean;
}
