// Plays a machine's sound. Browsers allow that only after the user's first gesture.

const SAMPLE_RATE = 48_000;
/** Seconds between a sound's arrival and its playing, which cover the worker's unevenness. */
const SOUND_DELAY = 0.06;
/** Sound that would wait longer than this is dropped, to catch up. */
const LONGEST_SOUND_DELAY = 0.3;

export class Speaker {
  isMuted = false;
  /** @type {AudioContext | undefined} */
  #context;
  #isAllowed = false;
  /** The context's frame at which the PC's frame 0 would play. */
  #origin = -Infinity;
  /** The PC's frame after the last one that came. */
  #next = 0;

  /** Must be called during a gesture. */
  allow() {
    this.#isAllowed = true;
    this.#context ??= new AudioContext({ sampleRate: SAMPLE_RATE });
    if (this.#context.state !== "running") this.#context.resume();
  }

  /** Whether sound would be lost for want of a gesture. */
  get needsGesture() {
    return !this.#isAllowed && !this.isMuted;
  }

  /** @param {import("../index.d.ts").Sound} sound */
  play({ start, samples }) {
    const context = this.#context;
    if (context?.state !== "running" || this.isMuted) return;
    const [length, now] = [samples.length / 2, Math.ceil(context.currentTime * SAMPLE_RATE)];
    const delay = (this.#origin + start - now) / SAMPLE_RATE;
    const follows = start === this.#next;
    this.#next = start + length;
    if (follows && delay > LONGEST_SOUND_DELAY) {
      this.#origin -= length;
      return;
    }
    if (delay < 0 || delay > LONGEST_SOUND_DELAY) this.#origin = now + SOUND_DELAY * SAMPLE_RATE - start;
    const buffer = context.createBuffer(2, length, SAMPLE_RATE);
    for (const side of [0, 1]) {
      const levels = buffer.getChannelData(side);
      for (let frame = 0; frame < length; frame++) levels[frame] = samples[2 * frame + side] / 0x8000;
    }
    const source = new AudioBufferSourceNode(context, { buffer });
    source.connect(context.destination);
    source.start((this.#origin + start) / SAMPLE_RATE);
  }

  close() {
    this.#context?.close();
  }
}
