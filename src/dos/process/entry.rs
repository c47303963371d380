//! The state in which a program starts, which differs from one DOS to the next and which tiny programs lean on.

use jitdos_jit::{Cpu, Memory};

/// The registers and memory that DOS leaves to a program without promising them.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Entry {
    /// Where the first program's PSP goes, unless its environment is too large to fit below.
    pub(super) segment: u16,
    bp: u16,
    flags: u16,
    /// Whether free memory holds what earlier programs left there.
    dirty: bool,
    varied: Option<Register>,
}

jitdos_jit::record! { Entry { segment, bp, flags, dirty, varied } check |it, _| it.segment < 0xA000 }

/// A register that can be given a value that no DOS gives it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Register {
    Ax,
    Bx,
    Cx,
    Dx,
    Si,
    Di,
    Bp,
    Fs,
    Gs,
    UpperHalves,
}

jitdos_jit::choice! { Register { Ax, Bx, Cx, Dx, Si, Di, Bp, Fs, Gs, UpperHalves } }

/// Flips bits in both bytes of a register, the sign and the lowest bit among them.
const DISTURBANCE: u16 = 0xA5D3;

impl Default for Entry {
    fn default() -> Self {
        Self::DOSBOX
    }
}

impl Entry {
    /// As DOSBox 0.74 starts a program, which is what tiny programs are written for. This is the default.
    pub const DOSBOX: Self = Self { segment: 0x0192, bp: 0x091C, flags: 0x7202, dirty: false, varied: None };
    /// As a typical MS-DOS does: loaded higher, in memory that has been used.
    pub const MSDOS: Self = Self { segment: 0x0E4A, bp: 0x0912, flags: 0x7202, dirty: true, varied: None };
    /// As a typical FreeDOS does: loaded higher, in memory that has been used, with other values in BP and the flags.
    pub const FREEDOS: Self = Self { segment: 0x06B3, bp: 0x091E, flags: 0x0202, dirty: true, varied: None };

    /// This state with one assumption changed at a time, each under the name of what was changed.
    #[cfg(feature = "frontend")]
    pub(crate) fn variations(&self) -> Vec<(String, Self)> {
        use Register::{Ax, Bp, Bx, Cx, Di, Dx, Fs, Gs, Si, UpperHalves};
        const ARITHMETIC_FLAGS: u16 = 0x08D5;
        let vary = |register| Self { varied: Some(register), ..*self };
        let registers =
            [Ax, Bx, Cx, Dx, Si, Di, Bp, Fs, Gs].map(|name| (format!("{name:?}").to_uppercase(), vary(name)));
        let others = [
            ("the upper halves of the registers", vary(UpperHalves)),
            ("the flags", Self { flags: self.flags ^ ARITHMETIC_FLAGS, ..*self }),
            ("the load segment", Self { segment: self.segment + 0x0A57, ..*self }),
            ("the contents of free memory", Self { dirty: !self.dirty, ..*self }),
        ];
        registers.into_iter().chain(others.map(|(name, entry)| (name.to_owned(), entry))).collect()
    }

    pub(super) fn is_dosbox(&self) -> bool {
        self.bp == Self::DOSBOX.bp
    }

    /// Sets every register but CS:IP and SS:SP, which are already in place. `drives` is DOS's verdict on the FCBs.
    pub(super) fn set_registers(&self, cpu: &mut Cpu, psp: u16, drives: u16) {
        let value = |register, usual: u16| if self.varied == Some(register) { usual ^ DISTURBANCE } else { usual };
        let wide =
            |register, usual| u32::from(value(Register::UpperHalves, 0)) << 16 | u32::from(value(register, usual));
        cpu.set_eax(wide(Register::Ax, drives));
        cpu.set_ebx(wide(Register::Bx, drives));
        cpu.set_ecx(wide(Register::Cx, 0x00FF));
        cpu.set_edx(wide(Register::Dx, psp));
        cpu.set_esi(wide(Register::Si, cpu.ip()));
        cpu.set_edi(wide(Register::Di, cpu.sp()));
        cpu.set_ebp(wide(Register::Bp, self.bp));
        cpu.set_ds(psp);
        cpu.set_es(psp);
        cpu.set_fs(value(Register::Fs, 0));
        cpu.set_gs(value(Register::Gs, 0));
        cpu.set_flags(self.flags.into());
    }

    /// Fills free memory with the same noise on every run, if this state calls for it.
    pub(super) fn fill_with_noise(&self, memory: &mut Memory, free: std::ops::Range<u32>) {
        if self.dirty {
            let noise = |address: u32| (address.wrapping_mul(address ^ 0x5BD1).wrapping_mul(0x9E37_79B1) >> 24) as u8;
            memory.write(free.start, &free.map(noise).collect::<Vec<_>>());
        }
    }
}
