// Never run: the type check holds the package's declarations to what a site would write.

import { createMachine, createPlayer, type State } from "jitdos";

const program = { name: "A.COM", bytes: new Uint8Array([0xc3]) };

const player = createPlayer(document.body, { touchKeys: ["Space", 0x1d] });
await player.load({ program, speed: { fps: 10 } });

const machine = createMachine({ wasmUrl: "/jitdos.wasm" });
machine.on("output", (text) => text.toUpperCase());
await machine.load({ program, cpu: "386" });
const ending: State = await machine.ended();
if (ending.kind === "exited") console.log(ending.status, new Blob([await machine.readFile("OUT.TXT")]));

// @ts-expect-error There is no such speed.
await machine.setSpeed("fast");
// @ts-expect-error Only a run that has exited has a status.
console.log(machine.state.status);
