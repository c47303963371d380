//! The integer machine, on numbers.

use super::interpreter::Interpreter;
use crate::{
    Cpu, Flag, Model, Seg, Width,
    context::{Processor, Span},
    cpu::{Arithmetic, Exception, Intent},
    decode::Insn,
    semantics::{
        emit::{Abort, Emit, Field, Flow},
        system::Direct,
    },
    value::{Int, Numbers, Value},
};

impl Emit for Interpreter<'_, '_> {
    type Pointer = Span;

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
            Field::WatchedFlags => self.context.watched_flags,
            Field::CodeLimit => cpu.segment(Seg::Cs).limit,
            Field::FpuControl => cpu.fpu.control.into(),
            Field::FpuCondition => cpu.fpu.condition.into(),
            Field::FpuExceptions => cpu.fpu.exceptions.into(),
            Field::FpuStack => u16::from_le_bytes([cpu.fpu.exact.top, cpu.fpu.exact.valid]).into(),
            Field::Mxcsr => cpu.sse.mxcsr.into(),
        };
        Int::constant(field.width(), bits.into())
    }

    #[inline(always)]
    fn set_field(&mut self, field: Field, value: Int) {
        let cpu = &mut self.context.cpu;
        match field {
            Field::Direction => cpu.flags.direction = value.bits as i32,
            Field::SystemFlags => cpu.flags.system = value.bits as u32,
            Field::WatchedFlags | Field::CodeLimit => {}
            Field::FpuControl => cpu.fpu.control = value.bits as u16,
            Field::FpuCondition => cpu.fpu.condition = value.bits as u16,
            Field::FpuExceptions => cpu.fpu.exceptions = value.bits as u16,
            Field::FpuStack => [cpu.fpu.exact.top, cpu.fpu.exact.valid] = (value.bits as u16).to_le_bytes(),
            Field::Mxcsr => cpu.sse.mxcsr = value.bits as u16,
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
    fn check(&mut self, seg: Seg, offset: Int, size: u32, intent: Intent) -> Flow<Span> {
        let (context, offset) = (&mut *self.context, offset.bits as u32);
        if self.bus.is_some() {
            return Ok(context.check(seg, offset, size, intent)?);
        }
        let register = &context.cpu.segments[seg as usize];
        let index =
            context.find_ram(register.segment.base.wrapping_add(offset), size, intent).ok_or(Abort::Declined)?;
        let is_marked = intent == Intent::Write && context.memory.is_marked(index, size);
        if register.allows(offset, size, intent) && !is_marked {
            Ok(Span::whole(index, size))
        } else {
            Err(Abort::Declined)
        }
    }

    #[inline(always)]
    fn part(&mut self, span: Span, skip: u32, width: Width) -> Span {
        span.part(skip, width.bytes())
    }

    #[inline(always)]
    fn load(&mut self, span: Span) -> Int {
        let width = Width::of_bytes(span.size as u8);
        let bits = match self.slow_path() {
            Some(mut processor) => processor.load(span),
            None => self.context.memory.load(span.first, width),
        };
        Int::constant(width, bits)
    }

    #[inline(always)]
    fn store(&mut self, span: Span, value: Int) {
        match self.slow_path() {
            Some(mut processor) => processor.store(span, value.bits),
            None => self.context.memory.store(span.first, value.width(), value.bits),
        }
    }

    #[inline(always)]
    fn vector(&mut self, number: Int) -> Int {
        Int::constant(Width::Dword, self.context.memory.load(4 * number.bits as u32, Width::Dword))
    }

    #[inline(always)]
    fn input(&mut self, port: Int, width: Width) -> Flow<Int> {
        let bus = self.bus.as_mut().ok_or(Abort::Declined)?;
        Ok(Int::constant(width, self.context.with_io(|_, io| bus.input(port.bits as u16, width, io)).into()))
    }

    #[inline(always)]
    fn output(&mut self, port: Int, value: Int) -> Flow {
        let bus = self.bus.as_mut().ok_or(Abort::Declined)?;
        self.context.with_io(|_, io| bus.output(port.bits as u16, value.width(), value.bits as u32, io));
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
    fn code_offset(&mut self, offset: u32) -> Int {
        // The slow path's instructions have been relocated already.
        Int::dword(offset.wrapping_add(if self.bus.is_some() { 0 } else { self.context.origin }))
    }

    #[inline(always)]
    fn jump_relative(&mut self, insn: &Insn) {
        let target = self.code_offset(insn.immediate);
        self.jump(target);
    }

    #[inline(always)]
    fn jump(&mut self, eip: Int) {
        self.context.cpu.eip = eip.bits as u32;
    }

    #[inline(always)]
    fn jump_far(&mut self, cs: Int, eip: Int) {
        self.context.cpu.set_cs(cs.bits as u16);
        self.jump(eip);
    }

    #[inline(always)]
    fn admit_branch(&mut self, test: Int, target: u32) -> Flow {
        let is_past = self.bus.is_some() && test.bits != 0 && target > self.context.cpu.code_limit();
        if is_past { Err(Exception::Protection(0).into()) } else { Ok(()) }
    }

    #[inline(always)]
    fn branch(&mut self, insn: &Insn, test: Int) {
        if test.bits != 0 {
            // A real branch lets the host predict the next block; a conditional move would make it wait.
            self.jump_relative(insn);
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

impl Direct for Interpreter<'_, '_> {
    fn cpu(&mut self) -> &mut Cpu {
        &mut self.context.cpu
    }

    fn processor(&mut self) -> Flow<Processor<'_>> {
        self.slow_path().ok_or(Abort::Declined)
    }
}
