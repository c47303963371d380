//! The integer machine, on numbers.

use super::{Interpreter, access::Place};
use crate::{
    Flag, Model, Seg, SegOff, Width,
    decode::Insn,
    semantics::{
        emit::{Abort, Emit, Field, Flow, Intent},
        flags::Arithmetic,
        value::{Int, Numbers, Value},
    },
};

impl Emit for Interpreter<'_, '_> {
    type Place = Place;

    #[inline(always)]
    fn model(&self) -> Model {
        self.context.cpu.model
    }

    #[inline(always)]
    fn register(&mut self, number: u8, width: Width) -> Int {
        Int::constant(width, self.context.cpu.read(number, width).into())
    }

    #[inline(always)]
    fn set_register(&mut self, number: u8, value: Int) {
        self.context.cpu.write(number, value.width(), value.bits as u32);
    }

    #[inline(always)]
    fn selector(&mut self, seg: Seg) -> Int {
        Int::constant(Width::Word, self.context.cpu.seg(seg).into())
    }

    #[inline(always)]
    fn admit_segment(&mut self, _: Seg, _: Int) -> Flow {
        Ok(())
    }

    #[inline(always)]
    fn set_segment(&mut self, seg: Seg, selector: Int) {
        self.context.cpu.set_seg(seg, selector.bits as u16);
    }

    #[inline(always)]
    fn field(&mut self, field: Field) -> Int {
        let cpu = &self.context.cpu;
        let bits = match field {
            Field::Direction => cpu.flags.direction as u32,
            Field::SystemFlags => cpu.flags.system,
            Field::Request => self.context.request,
            Field::FpuControl => cpu.fpu.control.into(),
            Field::FpuCondition => cpu.fpu.condition.into(),
            Field::FpuExceptions => cpu.fpu.exceptions.into(),
        };
        Int::constant(field.width(), bits.into())
    }

    #[inline(always)]
    fn set_field(&mut self, field: Field, value: Int) {
        let cpu = &mut self.context.cpu;
        match field {
            Field::Direction => cpu.flags.direction = value.bits as i32,
            Field::SystemFlags => cpu.flags.system = value.bits as u32,
            Field::Request => self.context.request = value.bits as u32,
            Field::FpuControl => cpu.fpu.control = value.bits as u16,
            Field::FpuCondition => cpu.fpu.condition = value.bits as u16,
            Field::FpuExceptions => cpu.fpu.exceptions = value.bits as u16,
        }
    }

    #[inline(always)]
    fn immediate(&mut self, insn: &Insn, width: Width) -> Int {
        Int::constant(width, insn.immediate.into())
    }

    #[inline(always)]
    fn displacement(&mut self, insn: &Insn, width: Width) -> Int {
        Int::constant(width, insn.address.displacement.into())
    }

    #[inline(always)]
    fn place(&mut self, seg: Seg, offset: Int, width: Width, intent: Intent) -> Flow<Place> {
        self.find(seg, offset.bits as u32, width, intent)
    }

    #[inline(always)]
    fn load(&mut self, place: Place) -> Int {
        Int::constant(place.width, self.fetch(place))
    }

    #[inline(always)]
    fn store(&mut self, place: Place, value: Int) {
        self.deposit(place, value.bits);
    }

    #[inline(always)]
    fn vector(&mut self, number: Int) -> Int {
        Int::constant(Width::Dword, self.context.memory.load(4 * number.bits as u32, Width::Dword))
    }

    #[inline(always)]
    fn input(&mut self, port: Int, width: Width) -> Flow<Int> {
        let bus = self.bus.as_mut().ok_or(Abort::Declined)?;
        Ok(Int::constant(width, bus.input(port.bits as u16, width, &mut self.context.io().1).into()))
    }

    #[inline(always)]
    fn output(&mut self, port: Int, value: Int) -> Flow {
        let bus = self.bus.as_mut().ok_or(Abort::Declined)?;
        bus.output(port.bits as u16, value.width(), value.bits as u32, &mut self.context.io().1);
        Ok(())
    }

    #[inline(always)]
    fn flag(&mut self, flag: Flag) -> Int {
        self.context.cpu.flags.get(flag)
    }

    #[inline(always)]
    fn set_flag(&mut self, flag: Flag, value: Int) {
        let (flags, value) = (&mut self.context.cpu.flags, value.bits as u8);
        match flag {
            Flag::Carry => flags.carry = value,
            Flag::Overflow => flags.overflow = value,
            _ => flags.adjust = value << Flag::Adjust as u8,
        }
    }

    #[inline(always)]
    fn set_result(&mut self, result: Int) {
        self.context.cpu.flags.result = result.signed() as u64;
    }

    #[inline(always)]
    fn set_arithmetic(&mut self, arithmetic: Arithmetic<Int>) {
        self.set_result(arithmetic.result);
        let flags = &mut self.context.cpu.flags;
        if arithmetic.operation.sets_carry() {
            flags.carry = arithmetic.carry(&mut Numbers).bits as u8;
        }
        flags.overflow = arithmetic.overflow(&mut Numbers).bits as u8;
        flags.adjust = arithmetic.adjust(&mut Numbers).bits as u8;
    }

    #[inline(always)]
    fn flags_unless_zero(&mut self, count: Int, define: impl FnOnce(&mut Self)) {
        if count.bits != 0 {
            define(self);
        }
    }

    #[inline(always)]
    fn jump(&mut self, ip: Int) {
        self.context.cpu.ip = ip.bits as u16;
    }

    #[inline(always)]
    fn jump_far(&mut self, cs: Int, ip: Int) {
        self.context.cpu.jump(SegOff::new(cs.bits as u16, ip.bits as u16));
    }

    #[inline(always)]
    fn branch(&mut self, test: Int, target: u16) {
        if test.bits != 0 {
            // A real branch lets the host predict the next block; a conditional move would make it wait.
            self.context.cpu.ip = target;
            std::hint::black_box(());
        }
    }

    #[inline(always)]
    fn abort_if(&mut self, test: Int, abort: Abort) -> Flow {
        if test.bits == 0 { Ok(()) } else { Err(abort) }
    }

    #[inline(always)]
    fn attend_if(&mut self, test: Int) -> Flow {
        if test.bits != 0 && self.bus.is_none() { Err(Abort::Declined) } else { Ok(()) }
    }

    #[inline(always)]
    fn shadow(&mut self) -> Flow {
        self.bus.as_ref().ok_or(Abort::Declined)?;
        self.context.shadow = self.context.cycles();
        Ok(())
    }

    #[inline(always)]
    fn delegate(&mut self, _: &Insn) -> Flow {
        Err(Abort::Declined)
    }
}
