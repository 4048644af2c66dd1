export interface RunOptions {
  timeoutMs: number;
  /** Aborting kills the command and rejects with the signal's reason. */
  signal: AbortSignal;
}

export interface Execution {
  /** Null when the command was killed. */
  exitCode: number | null;
  timedOut: boolean;
  seconds: number;
  /** The file that holds stdout and stderr together: for the harness, and as the worker's view sees it. */
  log: { path: string; inView: string; bytes: number };
  /** What the caller should pass on: the shell was restarted, a host was refused, the log hit its size limit. */
  notes: string[];
}

export interface Snapshot {
  /** A tree in the harness's git directory. */
  tree: string;
  /** Changed paths that are not in the tree, each with the reason (ignored, untracked before the run, and so on). */
  dropped: { path: string; why: string }[];
  /** Files of the view's first tree that were written since, even with the same content. */
  written: string[];
}

/** A private copy of the checkout and of the home folder, with a sandbox around it. */
export interface View {
  /** Runs in the long-lived shell, which keeps its directory, variables and background jobs. */
  shell(command: string, options: RunOptions): Promise<Execution>;
  restartShell(): Promise<void>;
  /** Runs in a new `bash -o pipefail` at the checkout's root. With `exports`, later commands inherit its variables. */
  exec(command: string, options: RunOptions & { exports?: boolean }): Promise<Execution>;
  /** Paths resolve inside the sandbox, relative ones from the checkout's root. Errors are worded for the worker. */
  read(path: string, maxBytes: number): Promise<{ kind: 'file'; bytes: Buffer } | { kind: 'folder'; listing: string }>;
  /** Creates missing folders, and keeps the mode of a file that exists. */
  write(path: string, bytes: Buffer): Promise<void>;
  /** The tree that the view was opened on, plus every change made in it since. */
  snapshot(): Promise<Snapshot>;
  /** Ends the view and keeps its files and exported variables as the start of later views. */
  freeze(): Promise<Image>;
  /** Kills its processes and discards its files. */
  close(): Promise<void>;
}

/** A state of the checkout that never changes, from which any number of views open. */
export interface Image {
  /** The view's HEAD is `head`. Its files are those of `tree` (by default HEAD's), with any difference uncommitted. */
  open(at: { head: string; tree?: string; role: 'worker' | 'proof' }): Promise<View>;
}

export interface Workspace {
  /** The checkout's path, which is the same inside every view. */
  root: string;
  /** The checkout as earlier steps left it. */
  image: Image;
  /** A folder of logs: for the harness to write to, and as the worker's view sees it, read-only. */
  logs: { path: string; inView: string };
  sandboxed: boolean;
  /** Hosts that the proxy has refused so far. */
  refusedHosts(): string[];
  /** Closes every view, and removes every copy. */
  close(): Promise<void>;
}
