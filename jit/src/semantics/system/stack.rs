//! A stack that is pushed to or popped from before it is known that the instruction will finish.

use crate::{
    Cpu, Seg, Segment, Width,
    context::{Processor, Span},
    cpu::{Exception, Intent, Mode, SegmentRegister},
};

pub(super) struct Stack {
    register: SegmentRegister,
    esp: u32,
    /// The mode of the program whose stack it is.
    mode: Mode,
    /// The error code of its faults.
    code: u16,
}

impl Stack {
    #[inline(always)]
    pub fn current(cpu: &Cpu) -> Self {
        Self { register: cpu.segments[Seg::Ss as usize], esp: cpu.esp(), mode: cpu.mode, code: 0 }
    }

    /// The stack of another privilege level. A 16-bit one keeps the upper half of ESP, as on real chips.
    #[inline(always)]
    pub fn other(cpu: &Cpu, segment: Segment, esp: u32) -> Self {
        Self {
            register: SegmentRegister::new(segment, true),
            esp: if segment.is_big() { esp } else { cpu.esp() & !0xFFFF | esp & 0xFFFF },
            mode: Mode::at_privilege(segment.privilege()).with(Mode::PAGED, cpu.mode.has(Mode::PAGED)),
            code: segment.selector & !3,
        }
    }

    fn mask(&self) -> u32 {
        if self.register.segment.is_big() { u32::MAX } else { 0xFFFF }
    }

    pub fn release(&mut self, bytes: u32) {
        self.esp = self.esp & !self.mask() | self.esp.wrapping_add(bytes) & self.mask();
    }

    #[inline(always)]
    fn at(&self, p: &mut Processor, distance: u32, width: Width, intent: Intent) -> Result<Span, Exception> {
        let offset = self.esp.wrapping_add(distance) & self.mask();
        if !self.register.allows(offset, width.bytes(), intent) {
            return Err(Exception::Stack(self.code));
        }
        p.context.check_linear(self.register.segment.base.wrapping_add(offset), width.bytes(), intent, self.mode)
    }

    /// The element that is `index` above the top.
    #[inline(always)]
    pub fn peek(&self, p: &mut Processor, index: u32, width: Width) -> Result<u32, Exception> {
        let span = self.at(p, index * width.bytes(), width, Intent::Read)?;
        Ok(p.load(span) as u32)
    }

    #[inline(always)]
    pub fn pop(&mut self, p: &mut Processor, width: Width) -> Result<u32, Exception> {
        self.peek(p, 0, width).inspect(|_| self.release(width.bytes()))
    }

    /// Pushes first to last.
    #[inline(always)]
    pub fn push(&mut self, p: &mut Processor, width: Width, values: &[u32]) -> Result<(), Exception> {
        for &value in values {
            self.release(width.bytes().wrapping_neg());
            let span = self.at(p, 0, width, Intent::Write)?;
            p.store(span, value.into());
        }
        Ok(())
    }

    /// Makes it SS:ESP.
    #[inline(always)]
    pub fn commit(self, cpu: &mut Cpu) {
        cpu.segments[Seg::Ss as usize] = self.register;
        cpu.set_esp(self.esp);
    }
}
