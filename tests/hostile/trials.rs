//! Each trial turns any bytes into one kind of input, and panics if jitdos does or if its engines disagree.

use jitdos::jit::{Engine, Model, Options, Reg, SegOff};
use jitdos::{Key, MouseButton, Program};

use crate::pair::{Pc, compare};

const SEGMENT: u16 = 0x0192;
const CODE: SegOff = SegOff::new(SEGMENT, 0x100);
const NAMES: [SegOff; 2] = [SegOff::new(SEGMENT, 0x1000), SegOff::new(SEGMENT, 0x2000)];
/// `jmp $`
const SPIN: [u8; 2] = [0xEB, 0xFE];
/// The default CPU and x87, with the highest of the heats.
const LATE_COMPILING: u8 = 0x60;

/// The interrupts that have services, with the first and last AH that matter to each.
const SERVICES: [(u8, u8, u8); 22] = [
    (0x10, 0x00, 0x1C),
    (0x10, 0x00, 0x13),
    (0x10, 0x10, 0x12),
    (0x10, 0x4F, 0x4F),
    (0x13, 0x00, 0x18),
    (0x14, 0x00, 0x03),
    (0x15, 0x24, 0xC2),
    (0x15, 0x83, 0x88),
    (0x16, 0x00, 0x12),
    (0x17, 0x00, 0x02),
    (0x1A, 0x00, 0x07),
    (0x21, 0x01, 0x30),
    (0x21, 0x0F, 0x29),
    (0x21, 0x32, 0x4B),
    (0x21, 0x3C, 0x46),
    (0x21, 0x4D, 0x71),
    (0x29, 0x00, 0x00),
    (0x2F, 0x10, 0x4A),
    (0x33, 0x00, 0x00),
    (0x67, 0x40, 0x5C),
    (0x67, 0x43, 0x48),
    (XMS, 0x00, 0x12),
];
/// Stands for the XMS driver, which has no vector.
const XMS: u8 = 0xFF;
const EDGES: [u16; 8] = [0, 0xFFFF, 0xFFFE, 0x8000, 0xA000, SEGMENT, NAMES[0].offset, NAMES[1].offset];
/// The first port of each device, and how many it has.
const PORTS: [(u16, u16); 16] = [
    (0x00, 0x10),
    (0x20, 2),
    (0x40, 4),
    (0x60, 5),
    (0x70, 2),
    (0x80, 0x60),
    (0x220, 0x10),
    (0x22C, 1),
    (0x330, 2),
    (0x378, 3),
    (0x388, 4),
    (0x3B0, 0x30),
    (0x3C0, 0x10),
    (0x3C4, 1),
    (0x3CE, 1),
    (0x3D4, 1),
];

fn first(bytes: &[u8]) -> u8 {
    bytes.first().copied().unwrap_or(0)
}

/// Says whether the program has been loaded.
fn load(pc: &mut Pc, bytes: &[u8]) -> bool {
    Program::from_bytes(bytes.to_vec()).and_then(|program| pc.machine.load(&program)).is_ok()
}

/// Runs some code in the program's place, for a moment. Says whether the PC goes on.
fn execute(pc: &mut Pc, code: &[u8], registers: &[(Reg, u16)]) -> bool {
    let (cpu, memory) = pc.machine.engine_mut().parts();
    memory.write(CODE.linear(), &[code, &SPIN].concat());
    registers.iter().for_each(|&(register, value)| cpu.set_reg(register, value.into()));
    cpu.jump(CODE);
    cpu.set_halted(false);
    pc.run_ms(1)
}

/// Leaves DOS some memory to give out.
fn shrink_to_64_kib(pc: &mut Pc) {
    execute(pc, &[0xCD, 0x21], &[(Reg::Ax, 0x4A00), (Reg::Bx, 0x1000)]);
}

pub fn decoder(bytes: &[u8]) {
    for model in [Model::I8086, Model::I186, Model::I286, Model::I386, Model::I686] {
        let mut options = Options::default();
        options.model = model;
        let mut engine = Engine::new(options);
        for start in [CODE, SegOff::new(0xFFFF, 0xFFF0)] {
            engine.memory_mut().write(start.linear(), bytes);
            assert!((0..bytes.len()).all(|index| engine.describe(start.plus(index as u16).into()).length > 0));
        }
    }
}

/// A .COM program, which goes on after the byte at which it has faulted.
pub fn program(bytes: &[u8]) {
    // push bp; mov bp, sp; inc word [bp+2]; pop bp; iret
    const SKIP: &[u8] = b"\x55\x89\xE5\xFF\x46\x02\x5D\xCF";
    const HANDLER: SegOff = SegOff::new(0x9000, 0);
    compare(first(bytes), |pc| {
        if load(pc, bytes.get(1..).unwrap_or_default()) {
            let memory = pc.machine.engine_mut().memory_mut();
            memory.write(HANDLER.linear(), SKIP);
            for vector in [0x00, 0x05, 0x06, 0x0C, 0x0D] {
                memory.write_u32(vector * 4, u32::from(HANDLER.segment) << 16);
            }
            pc.run_ms(40);
            pc.machine.press(Key::new(0x39));
            pc.run_ms(40);
        }
    });
}

/// The bytes after `MZ`, loaded as the first program and then as its child and its overlay.
pub fn exe(bytes: &[u8]) {
    let file = [b"MZ", bytes].concat();
    compare(0, |pc| _ = load(pc, &file) && pc.run_ms(5));
    compare(0, |pc| {
        pc.drive.insert("x.exe", &file);
        load(pc, &SPIN);
        pc.machine.engine_mut().memory_mut().write(NAMES[0].linear(), b"x.exe\0");
        pc.machine.engine_mut().memory_mut().write(NAMES[1].linear(), &[0, first(bytes)]);
        shrink_to_64_kib(pc);
        for ax in [0x4B03, 0x4B00] {
            execute(pc, &[0xCD, 0x21], &[(Reg::Ax, ax), (Reg::Bx, NAMES[1].offset), (Reg::Dx, NAMES[0].offset)]);
        }
    });
}

/// A disk as it is, and then with a proper size and signature.
pub fn boot(bytes: &[u8]) {
    let mut disk = bytes.to_vec();
    disk.resize([1, 320, 720, 2880][bytes.len() % 4] * 512, 0);
    disk[510..512].copy_from_slice(&[0x55, 0xAA]);
    for image in [bytes, &disk] {
        compare(first(bytes), |pc| _ = pc.machine.boot(image).is_ok() && pc.run_ms(20));
    }
}

/// Calls of the BIOS and DOS, 20 bytes each. The bytes are also what their pointers point at.
pub fn calls(bytes: &[u8]) {
    // pusha; mov ax, 4310h; int 2Fh; mov [cs:80h], bx; mov [cs:82h], es; popa; call far [cs:80h]
    const CALL_XMS: &[u8] = b"\x60\xB8\x10\x43\xCD\x2F\x2E\x89\x1E\x80\0\x2E\x8C\x06\x82\0\x61\x2E\xFF\x1E\x80\0";
    compare(LATE_COMPILING, |pc| {
        if first(bytes) < 32 {
            pc.machine.boot(&[[0x55, 0xAA]; 360 * 512].concat()).unwrap();
        } else {
            load(pc, &SPIN);
            shrink_to_64_kib(pc);
        }
        for record in bytes.as_chunks::<20>().0 {
            let (number, least, most) = SERVICES[usize::from(record[0]) % SERVICES.len()];
            let ax = u16::from_le_bytes([record[1] >> (record[2] & 7), least + record[3] % (most - least + 1)]);
            let word = |index: usize| match record[4 + 2 * index..][..2] {
                [low, 0..80] => (low & 7).into(),
                [low, 80..176] => EDGES[usize::from(low & 7)],
                [low, high] => u16::from_le_bytes([low, high.wrapping_mul(low)]),
                _ => unreachable!(),
            };
            let (cpu, memory) = pc.machine.engine_mut().parts();
            let name: &[u8] = [&b"a.txt\0"[..], b"ok.com\0", b"sub\0", b"\0A       TXT"][usize::from(record[2] >> 6)];
            memory.write(NAMES[0].linear(), name);
            memory.write(NAMES[1].linear(), record);
            let segment = |index| if record[2] & 0x18 == 0 { word(index) } else { SEGMENT };
            cpu.set_ds(segment(6));
            cpu.set_es(segment(7));
            cpu.set_sp(0xFFF0);
            let others = [Reg::Bx, Reg::Cx, Reg::Dx, Reg::Si, Reg::Di, Reg::Bp].into_iter().zip((0..).map(word));
            let registers: Vec<_> = others.chain([(Reg::Ax, ax)]).collect();
            pc.machine.move_mouse(f32::from(record[5]) / 200.0, f32::from(record[6]) / 200.0);
            pc.machine.set_mouse_button(MouseButton::Left, record[7] < 128);
            pc.machine.press(Key::new(record[8] & 0x7F));
            let interrupt = [0xCD, number];
            if !execute(pc, if number == XMS { CALL_XMS } else { &interrupt }, &registers) {
                break;
            }
        }
    });
}

/// Accesses to ports and video memory, 4 bytes each, in any video mode.
pub fn ports(bytes: &[u8]) {
    const MODES: [(u16, u16); 8] =
        [(1, 0), (3, 0), (4, 0), (0xD, 0), (0x12, 0), (0x13, 0), (0x4F02, 0x101), (0x4F02, 0x112)];
    let access = |&[kind, place, low, high]: &[u8; 4]| {
        let (base, count) = PORTS[usize::from(kind & 15)];
        let [dl, dh] = (base + u16::from(place) % count).to_le_bytes();
        let action: &[u8] = match kind >> 4 {
            0..5 => b"\xEE",                                  // out dx, al
            5..10 => b"\x24\x1F\xEF",                         // and al, 1Fh; out dx, ax
            10 => b"\x66\xEF",                                // out dx, eax
            11..14 => b"\xED",                                // in ax, dx
            14 => b"\x68\x00\xA0\x07\x97\x66\x26\x87\x05",    // push A000h; pop es; xchg ax, di; xchg [es:di], eax
            _ => b"\x68\x00\xB8\x07\x97\xB9\x09\x00\xF3\xAB", // push B800h; pop es; xchg ax, di; mov cx, 9; rep stosw
        };
        [&[0xBA, dl, dh, 0xB8, low, high], action].concat() // mov dx, port; mov ax, value
    };
    compare(LATE_COMPILING, |pc| {
        let (ax, bx) = MODES[usize::from(first(bytes) & 7)];
        load(pc, &SPIN);
        execute(pc, &[0xCD, 0x10], &[(Reg::Ax, ax), (Reg::Bx, bx)]);
        for accesses in bytes.as_chunks().0.chunks(100) {
            if !(execute(pc, &accesses.iter().flat_map(access).collect::<Vec<_>>(), &[]) && pc.run_ms(15)) {
                break;
            }
            pc.look();
        }
    });
}

/// Writes of the UltraSound's registers and memory, and accesses to its other ports and to its DMA, 4 bytes each.
pub fn ultrasound(bytes: &[u8]) {
    const OTHERS: [u16; 12] = [0x240, 0x246, 0x248, 0x249, 0x24B, 0x340, 0x342, 0x347, 0x06, 0x07, 0x0A, 0x0B];
    let out =
        |port: u16, value: [u8; 2], opcode| [&[0xBA][..], &port.to_le_bytes(), &[0xB8], &value, &[opcode]].concat();
    let access = |&[kind, pick, low, high]: &[u8; 4]| {
        let register = if kind & 8 == 0 { pick % 16 } else { 0x41 + pick % 12 };
        match kind % 8 {
            0..4 => [out(0x343, [register, 0], 0xEE), out(0x344, [low, high], 0xEF)].concat(),
            4 => [out(0x343, [register | low & 0x80, 0], 0xEE), out(0x344, [0, 0], 0xED)].concat(),
            5 => out(OTHERS[usize::from(pick) % OTHERS.len()], [0, 0], 0xEC),
            _ => out(OTHERS[usize::from(pick) % OTHERS.len()], [low, high], 0xEE),
        }
    };
    compare(LATE_COMPILING, |pc| {
        load(pc, &SPIN);
        for accesses in bytes.as_chunks().0.chunks(20) {
            // Most writes of the reset register would leave the card off.
            let start = access(&[8, 11, 0, 7]);
            let code: Vec<u8> = start.into_iter().chain(accesses.iter().flat_map(access)).collect();
            if !(execute(pc, &code, &[]) && pc.run_ms(3)) {
                break;
            }
        }
    });
}

pub fn batch(bytes: &[u8]) {
    compare(LATE_COMPILING, |pc| {
        pc.drive.insert("run.bat", bytes);
        pc.machine.load(&Program::batch_file('C', "run.bat").with_arguments("one x")).unwrap();
        pc.run_ms(5);
    });
}

/// Names that end in zero bytes, each given to every function that takes a path or an FCB.
pub fn paths(bytes: &[u8]) {
    const FUNCTIONS: [u16; 19] = [
        0x3900, 0x3B00, 0x3D02, 0x4E00, 0x4F00, 0x4301, 0x5600, 0x5A00, 0x5B00, 0x3C00, 0x6000, 0x6C00, 0x4100, 0x3A00,
        0x0F00, 0x1600, 0x1700, 0x1100, 0x1300,
    ];
    compare(LATE_COMPILING, |pc| {
        load(pc, &SPIN);
        let mut previous: &[u8] = b"b.txt";
        for name in bytes.split(|&byte| byte == 0).take(16) {
            for ax in FUNCTIONS {
                // An FCB begins with its drive.
                let lead: &[u8] = if ax < 0x3000 { &[0] } else { &[] };
                let memory = pc.machine.engine_mut().memory_mut();
                memory.write(NAMES[0].linear(), &[lead, name, &[0]].concat());
                memory.write(NAMES[1].linear(), &[previous, &[0]].concat());
                let [from, to] = NAMES.map(|name| name.offset);
                execute(
                    pc,
                    &[0xCD, 0x21],
                    &[(Reg::Ax, ax), (Reg::Cx, 0), (Reg::Dx, from), (Reg::Si, from), (Reg::Di, to)],
                );
            }
            previous = name;
        }
    });
}

/// The value of each option that has a language of its own.
#[cfg(feature = "frontend")]
pub fn options(bytes: &[u8]) {
    for option in ["hex", "keys", "speed", "seconds", "trace-range", "env", "drive"] {
        if let Err(message) = jitdos::frontend::check_option(&format!("--{option}={}", String::from_utf8_lossy(bytes)))
        {
            assert!(message.starts_with("error: "), "{message}");
        }
    }
}
