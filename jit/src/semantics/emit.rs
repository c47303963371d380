//! The machine that instructions are written against.
//!
//! One rule holds for every instruction: whatever returns a [`Flow`] comes before any change of state. An engine can
//! therefore abandon an instruction at any `?`, and leave it to the interpreter's slow path from its start.

use super::condition::Condition;
use crate::{
    Flag, Model, Reg, Seg, Width,
    cpu::{Arithmetic, Exception, Intent},
    decode::{Insn, Kind, Operand},
    value::{Alu, Value},
};

/// Why an instruction was abandoned.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Abort {
    /// It needs a slower path than the one that it is on.
    Declined,
    Fault(Exception),
}

impl From<Exception> for Abort {
    fn from(exception: Exception) -> Self {
        Self::Fault(exception)
    }
}

pub(crate) type Flow<T = ()> = Result<T, Abort>;

/// The parts of the state that are read and written whole.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Field {
    /// A doubleword, 1 or -1.
    Direction,
    /// A doubleword: TF, IF and the other flags that arithmetic leaves alone.
    SystemFlags,
    /// A doubleword: the flags that need the dispatcher when they are set. Read only.
    WatchedFlags,
    /// A doubleword: the limit of CS. Read only.
    CodeLimit,
    /// A word.
    FpuControl,
    /// A word: C0 to C3, in their places.
    FpuCondition,
    /// A word: the sticky exception flags, in their places.
    FpuExceptions,
    /// A word: the exact form's stack top, and above it a bit for each register that is in use.
    FpuStack,
    /// A word.
    Mxcsr,
}

impl Field {
    #[cfg(feature = "native")]
    pub const COUNT: usize = Self::Mxcsr as usize + 1;

    #[inline(always)]
    pub fn width(self) -> Width {
        match self {
            Self::Direction | Self::SystemFlags | Self::WatchedFlags | Self::CodeLimit => Width::Dword,
            Self::FpuControl | Self::FpuCondition | Self::FpuExceptions | Self::FpuStack | Self::Mxcsr => Width::Word,
        }
    }
}

/// An operand that has been found, and can now be read and written without fail.
#[derive(Clone, Copy)]
pub(crate) enum Location<P> {
    Register(u8, Width),
    Memory(P),
}

pub(crate) trait Emit: Alu + Sized {
    /// Some bytes of memory that have passed every check.
    type Pointer: Copy;

    fn model(&self) -> Model;

    /// A register by its number in an instruction.
    fn register(&mut self, number: u8, width: Width) -> Self::V;
    /// Writes as much of the register as `value` is wide.
    fn set_register(&mut self, number: u8, value: Self::V);
    fn selector(&mut self, seg: Seg) -> Self::V;
    /// Must come before [`set_segment`](Self::set_segment), which cannot fail.
    fn admit_segment(&mut self, seg: Seg, selector: Self::V) -> Flow;
    /// Loads a segment register as real mode does.
    fn set_segment(&mut self, seg: Seg, selector: Self::V);
    fn field(&mut self, field: Field) -> Self::V;
    fn set_field(&mut self, field: Field, value: Self::V);

    /// The instruction's immediate, which the program may be patching.
    fn immediate(&mut self, insn: &Insn, width: Width) -> Self::V;
    /// The instruction's displacement, likewise.
    fn displacement(&mut self, insn: &Insn, width: Width) -> Self::V;
    /// Checks an access of up to 16 bytes.
    fn check(&mut self, seg: Seg, offset: Self::V, size: u32, intent: Intent) -> Flow<Self::Pointer>;
    /// Some of the bytes. Only 1, 2, 4 or 8 can be loaded or stored at once.
    fn part(&mut self, pointer: Self::Pointer, skip: u32, width: Width) -> Self::Pointer;
    fn load(&mut self, pointer: Self::Pointer) -> Self::V;
    fn store(&mut self, pointer: Self::Pointer, value: Self::V);
    /// An entry of the interrupt table at address 0, by its byte-wide number.
    fn vector(&mut self, number: Self::V) -> Self::V;
    /// A port access must be the instruction's last act but for register writes.
    fn input(&mut self, port: Self::V, width: Width) -> Flow<Self::V>;
    fn output(&mut self, port: Self::V, value: Self::V) -> Flow;

    /// One of the six arithmetic flags, as a truth value.
    fn flag(&mut self, flag: Flag) -> Self::V;
    /// Sets CF, OF or AF.
    fn set_flag(&mut self, flag: Flag, value: Self::V);
    /// Sets SF, ZF and PF from a result. A quadword is taken as `Flags::result` describes.
    fn set_result(&mut self, result: Self::V);
    fn set_arithmetic(&mut self, arithmetic: Arithmetic<Self::V>);
    /// Runs `define`, which may do nothing but set flags, unless `count` is zero.
    fn flags_unless_zero(&mut self, count: Self::V, define: impl FnOnce(&mut Self));

    /// The doubleword that an offset in an instruction, such as that of its end, stands for.
    fn code_offset(&mut self, offset: u32) -> Self::V;
    /// Targets are doublewords.
    fn jump(&mut self, eip: Self::V);
    /// As real mode does.
    fn jump_far(&mut self, cs: Self::V, eip: Self::V);
    /// Goes to a relative jump's target.
    fn jump_relative(&mut self, insn: &Insn);
    /// Likewise, if `test` holds.
    fn branch(&mut self, insn: &Insn, test: Self::V);

    fn abort_if(&mut self, test: Self::V, abort: Abort) -> Flow;
    /// If `test` holds, the dispatcher must look at interrupts and the trap flag after this instruction.
    fn attend_if(&mut self, test: Self::V) -> Flow;
    /// Holds off interrupts until after the next instruction.
    fn shadow(&mut self) -> Flow;
    /// Hands the whole instruction to the interpreter's slow path, and so to `system` or the exact x87.
    fn delegate(&mut self, insn: &Insn) -> Flow;

    /// Faults if `test` holds and a relative jump's target is past the limit of CS. A block is run or compiled only
    /// where that cannot be.
    #[inline(always)]
    fn admit_branch(&mut self, _test: Self::V, _target: u32) -> Flow {
        Ok(())
    }

    #[inline(always)]
    fn condition(&mut self, condition: Condition) -> Self::V {
        condition.holds(self, Self::flag)
    }

    #[inline(always)]
    fn pointer(&mut self, seg: Seg, offset: Self::V, width: Width, intent: Intent) -> Flow<Self::Pointer> {
        self.check(seg, offset, width.bytes(), intent)
    }

    #[inline(always)]
    fn fault_if(&mut self, test: Self::V, exception: Exception) -> Flow {
        self.abort_if(test, Abort::Fault(exception))
    }

    #[inline(always)]
    fn reg(&mut self, reg: Reg, width: Width) -> Self::V {
        self.register(reg as u8, width)
    }

    #[inline(always)]
    fn set_reg(&mut self, reg: Reg, value: Self::V) {
        self.set_register(reg as u8, value);
    }

    #[inline(always)]
    fn clear_flag(&mut self, flag: Flag) {
        self.set_flag(flag, Self::V::constant(Width::Byte, 0));
    }

    /// The offset of the instruction's memory operand.
    #[inline(always)]
    fn offset(&mut self, insn: &Insn) -> Self::V {
        let (address, width) = (insn.address, insn.address.width());
        let (base, index) = (self.register(address.base, width), self.register(address.index, width));
        let index = if address.wide { self.shl(index, i64::from(address.scale)) } else { index };
        let (sum, displacement) = (self.add(base, index), self.displacement(insn, width));
        self.add(sum, displacement)
    }

    #[inline(always)]
    fn read(&mut self, seg: Seg, offset: Self::V, width: Width) -> Flow<Self::V> {
        let pointer = self.pointer(seg, offset, width, Intent::Read)?;
        Ok(self.load(pointer))
    }

    #[inline(always)]
    fn locate(&mut self, insn: &Insn, operand: Operand, width: Width, intent: Intent) -> Flow<Location<Self::Pointer>> {
        if operand.kind != Kind::Memory {
            return Ok(Location::Register(operand.register, width));
        }
        let offset = self.offset(insn);
        self.pointer(insn.address.seg, offset, width, intent).map(Location::Memory)
    }

    /// Finds the first operand, to write it.
    #[inline(always)]
    fn target(&mut self, insn: &Insn) -> Flow<Location<Self::Pointer>> {
        self.locate(insn, insn.dst, insn.width, Intent::Write)
    }

    #[inline(always)]
    fn get(&mut self, location: Location<Self::Pointer>) -> Self::V {
        match location {
            Location::Register(number, width) => self.register(number, width),
            Location::Memory(pointer) => self.load(pointer),
        }
    }

    #[inline(always)]
    fn put(&mut self, location: Location<Self::Pointer>, value: Self::V) {
        match location {
            Location::Register(number, _) => self.set_register(number, value),
            Location::Memory(pointer) => self.store(pointer, value),
        }
    }

    #[inline(always)]
    fn operand(&mut self, insn: &Insn, operand: Operand, width: Width) -> Flow<Self::V> {
        if operand.kind == Kind::Immediate {
            return Ok(self.immediate(insn, width));
        }
        let location = self.locate(insn, operand, width, Intent::Read)?;
        Ok(self.get(location))
    }

    /// Reads the first operand.
    #[inline(always)]
    fn first(&mut self, insn: &Insn) -> Flow<Self::V> {
        self.operand(insn, insn.dst, insn.width)
    }

    /// Reads the second operand.
    #[inline(always)]
    fn second(&mut self, insn: &Insn) -> Flow<Self::V> {
        self.operand(insn, insn.src, insn.width)
    }

    /// Reads the part of the memory operand that starts `skip` bytes in.
    #[inline(always)]
    fn operand_part(&mut self, insn: &Insn, skip: u32, width: Width) -> Flow<Self::V> {
        let offset = self.offset(insn);
        let offset = self.add(offset, i64::from(skip));
        self.read(insn.address.seg, offset, width)
    }
}
