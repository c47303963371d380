/** A file, for the PC's drive or from it. */
export interface NamedFile {
  /** Folders are separated by `/`. A name that starts with a letter and a colon is on that drive, and any other on C:. */
  name: string;
  bytes: Uint8Array;
}

/**
 * `"auto"` is flat out, except where a program would break on so fast a PC. A number is that many instructions a
 * millisecond, at which a run repeats exactly. `fps` holds any game to so many steps a second.
 */
export type Speed = "auto" | "max" | number | { fps: number };

/** A `KeyboardEvent.code` such as `"ArrowUp"`, or a scan code of set 1, with 0xE000 added for an extended key. */
export type Key = string | number;

/** What to run, and on which PC. Most fields are the command's options of the same names. */
export interface Setup {
  /** A .COM, .EXE or .BAT file, or a disk image to boot. */
  program?: NamedFile;
  /** What else is on the drives. */
  files?: NamedFile[];
  /**
   * In place of `program`, a game as it was downloaded: a ZIP, the files of a folder, disk images, or a card's picture.
   * It is opened as the command would. If it has several programs and `run` names none, DOS's prompt starts.
   */
  download?: NamedFile[];
  /** Which of a download's programs to start, such as `"setup"`, or `"command"` for a prompt. */
  run?: string;
  /** The program's command line, after its name. */
  arguments?: string;
  boot?: NamedFile;
  rom?: NamedFile;
  /** Start at DOS's prompt, in place of a program. */
  shell?: boolean;
  disks?: NamedFile[];
  cdroms?: NamedFile[];
  /** Images of floppies or hard disks whose files DOS is to see. Each name starts with its drive, as in `A:disk1.img`. */
  volumes?: NamedFile[];
  /** Further floppies or CDs for the first drive of their kind. A player has a button to swap them in. */
  swap?: NamedFile[];
  /** A saved state to go on from. `seconds` and `keys` then count from there. */
  state?: Uint8Array;
  /** The default is a state's own fixed speed, or else `"auto"`. */
  speed?: Speed;
  cpu?: "8086" | "186" | "286" | "386" | "486" | "586" | "686" | "pentium4";
  /** RAM in MiB, from 2 to 1024. The default is 64. A browser has room for 960, which is what any more gives. */
  memory?: number;
  fpu?: "auto" | "exact" | "fast" | "none";
  entry?: "dosbox" | "msdos" | "freedos";
  env?: Record<string, string>;
  codePage?: number;
  crlf?: boolean;
  readOnly?: boolean;
  /** Offer no DPMI host, so that an extender switches to protected mode itself. */
  noDpmi?: boolean;
  /** Offer no expanded memory. */
  noEms?: boolean;
  /** The video and sound cards, as the command's options of these names choose them. */
  cards?: {
    video?: "vga" | "cga" | "composite" | "hercules" | "tandy";
    blaster?: "none" | "sb1" | "sb2" | "sbpro" | "sb16";
    blasterIrq?: 2 | 3 | 5 | 7 | 10 | null;
    blasterDma?: 0 | 1 | 3 | null;
    noUltrasound?: boolean;
  };
  atArrows?: boolean;
  joystick?: "auto" | "keys" | "none";
  /** The name under which COM1's output is a written file, or `"-"` to have it in the output. */
  serial?: string;
  /** A player starts muted. */
  mute?: boolean;
  /** Without one, MIDI music plays through an OPL3. */
  soundfont?: Uint8Array;
  /** Never compile. */
  interp?: boolean;
  /** Stop after this much of the PC's time. */
  seconds?: number;
  /** Keys to press and release, in order, each at a number of the PC's nanoseconds from the start. */
  keys?: { time: number; scanCode: number; down: boolean; character?: string | null }[];
}

/** The whole PC at one moment. */
export interface SavedState {
  /** A state file, as `--save-state` writes and `--load-state` reads. */
  bytes: Uint8Array<ArrayBuffer>;
  /** What the program had written to the drives. If these are given when loading, they are put back. */
  files?: NamedFile[];
}

/** Where a run stands. */
export type State =
  | { kind: "empty" | "running" | "paused" | "stopped" }
  | { kind: "exited"; status: number }
  | { kind: "failed"; message: string };

/** The characters of a text screen. */
export interface TextScreen {
  columns: number;
  rows: number;
  /** A line for each row, without the blanks that end a row or the empty rows that end the screen. */
  text: string;
}

/** What the monitor shows. */
export interface Screen {
  /** At the video mode's own size, which a monitor stretches to 4:3. The next screen may draw over it. */
  image: ImageData;
  /** The band of the image that differs from the last. */
  changed: { top: number; height: number };
  /** Null in a graphics mode. */
  text: TextScreen | null;
  /** Whether the program draws its own pointer, or steers by the mouse's movements and needs it captured. */
  mouse: "unused" | "pointer" | "steering";
}

/** A stretch of sound. Whatever lies between two stretches is silence. */
export interface Sound {
  /** The number of its first frame. There are 48,000 in a second. */
  start: number;
  /** Left and right in turn. */
  samples: Int16Array;
}

export interface Stats {
  /** The PC's time since it was switched on. */
  seconds: number;
  instructions: number;
  /** How many of those ran in compiled code. */
  compiledInstructions: number;
  /** How many regions have been compiled to WebAssembly. */
  regions: number;
}

/** Each event's name, and what its listeners are given. */
export interface Events {
  state: State;
  screen: Screen;
  /** More of what the program prints. A backspace may since have taken some of it back from `Machine.output`. */
  output: string;
  sound: Sound;
  /** Something that the program asked for and that is not supported, for instance. */
  warning: string;
}

/** A PC that runs in a worker of its own, with no user interface. */
export interface Machine {
  readonly state: State;
  /** The latest screen. It follows the page's animation frames, and is up to date once a run has ended. */
  readonly screen: Screen | null;
  /** The end of what the program has printed since it started: at least the last 100,000 characters. */
  readonly output: string;
  /** Adds a listener, and gives the function that removes it. */
  on<Name extends keyof Events>(name: Name, listener: (detail: Events[Name]) => void): () => void;
  /** Switches a new PC on. If that is refused, with an error that says why, the old one goes on. */
  load(setup: Setup): Promise<void>;
  /** Resolves once the run is neither running nor paused. */
  ended(): Promise<State>;
  /** Starts the program again. The files that it wrote stay. */
  restart(): Promise<void>;
  pause(): Promise<void>;
  resume(): Promise<void>;
  setSpeed(speed: Speed): Promise<void>;
  /** `character` is what the key types, if not what a US keyboard has there. An unknown key throws. */
  press(key: Key, character?: string): void;
  release(key: Key): void;
  releaseAll(): void;
  /** Types text as fast as the program reads it. */
  type(text: string): void;
  /** To fractions, from 0 to 1, of the picture's width and height. */
  moveMouse(x: number, y: number): void;
  /** By such fractions. */
  moveMouseBy(x: number, y: number): void;
  setMouseButton(button: "left" | "right" | "middle", down: boolean): void;
  /** The files that the program has made or changed, the disks that it has written to, and `printer.prn` if it has printed. */
  writtenFiles(): Promise<{ name: string; size: number }[]>;
  /** Any file on the drives, in any letter case, or a disk that has been written to. */
  readFile(name: string): Promise<Uint8Array<ArrayBuffer>>;
  saveState(): Promise<SavedState>;
  /** Goes on from a state, with the drives and disks that are loaded. If that is refused, the run goes on as it was. */
  loadState(state: SavedState): Promise<void>;
  stats(): Promise<Stats>;
  /** Ends the worker. */
  destroy(): void;
}

export interface MachineOptions {
  /** Where jitdos.wasm is, if not beside this module. */
  wasmUrl?: string | URL;
}

export interface PlayerOptions {
  /** Whether visitors may open programs of their own: by dropping files, pasting hex, or pasting a link. */
  open?: boolean;
  /** The buttons that a touch screen has beside the arrows. */
  touchKeys?: Key[];
  /** Whether what a program writes is stored in the browser, and is there when it is next loaded. The default is true. */
  keep?: boolean;
  /** The page that copied links lead to. By default it is this one, where an `open` player then plays them. */
  playerUrl?: string;
}

/** A machine with its screen and controls. */
export interface Player {
  readonly machine: Machine;
  /** As {@link Machine.load}, and names the program. An error is shown, as well as thrown. */
  load(setup: Setup): Promise<void>;
  /** Runs the program that a link holds after its `#`. */
  openLink(link: string): Promise<void>;
  /** The link that holds the running program. */
  link(): Promise<string>;
  /** Takes the keyboard. */
  focus(): void;
  /** Ends the machine, and takes the player off the page. */
  destroy(): void;
}

/** Makes a machine with nothing loaded. */
export function createMachine(options?: MachineOptions): Machine;

/** Adds a player to an element, whose width it fills. */
export function createPlayer(parent: Element, options?: MachineOptions & PlayerOptions): Player;
