//! The general registers. Each is a word, or a doubleword if the region ever uses it as one.

use cranelift_codegen::ir::{
    InstBuilder, Type, Value,
    types::{F64, I8X16},
};

use super::{
    build::access,
    graph::in_use,
    state::Register,
    survey::{FIRST_FLOAT, FIRST_VECTOR, Registers},
    symbol::{Symbol, type_of},
    translator::Translator,
};
use crate::{
    Width::{self, Byte, Dword, Word},
    decode::NO_REGISTER,
    runtime::at,
    semantics::{vector::VectorEmit, x87::FloatEmit},
    value::{Alu, Value as _},
};

/// The numbers of the registers in a set.
pub(super) fn members(set: Registers) -> impl Iterator<Item = usize> {
    (0..Registers::BITS as usize).filter(move |number| set >> number & 1 != 0)
}

impl Translator<'_> {
    fn full_width(&self, number: usize) -> Width {
        if self.whole.wide >> number & 1 != 0 { Dword } else { Word }
    }

    fn whole_register(&mut self, number: usize) -> Symbol {
        let whole = self.state.registers[number]
            .whole
            .unwrap_or_else(|| self.read_runtime(at!(context.cpu.regs) + 4 * number, self.full_width(number)));
        *self.state.registers[number].whole.insert(whole)
    }

    pub(super) fn read_register(&mut self, number: u8, width: Width) -> Symbol {
        let index = usize::from(number & if width == Byte { 3 } else { 7 });
        let (register, half) = (self.state.registers[index], usize::from(number >> 2 & 1));
        match width {
            _ if number == NO_REGISTER => Symbol::constant(width, 0),
            Byte => register.bytes[half].unwrap_or_else(|| {
                let word = self.read_register(index as u8, Word);
                let shifted = self.shr(word, 8 * half as i64);
                let byte = self.unsigned(shifted, Byte);
                *self.state.registers[index].bytes[half].insert(byte)
            }),
            Word => register.word.unwrap_or_else(|| {
                let whole = self.whole_register(index);
                let word = self.unsigned(whole, Word);
                *self.state.registers[index].word.insert(word)
            }),
            _ => self.whole_register(index),
        }
    }

    pub(super) fn write_register(&mut self, number: u8, value: Symbol) {
        let index = usize::from(number & if value.width() == Byte { 3 } else { 7 });
        self.state.registers[index] = match value.width() {
            Byte => {
                let other = self.read_register(number ^ 4, Byte);
                let (low, high) = if number < 4 { (value, other) } else { (other, value) };
                let word = self.join(high, low);
                Register { bytes: [Some(low), Some(high)], ..self.with_word(index, word) }
            }
            Word => self.with_word(index, value),
            _ => Register { whole: Some(value), ..Register::default() },
        };
        self.state.dirty |= 1 << index;
    }

    fn with_word(&mut self, index: usize, word: Symbol) -> Register {
        if self.full_width(index) == Word {
            return Register { whole: Some(word), word: Some(word), ..Register::default() };
        }
        let upper = self.state.registers[index].upper.unwrap_or_else(|| {
            let whole = self.whole_register(index);
            self.and(whole, !0xFFFF)
        });
        let lower = self.unsigned(word, Dword);
        Register { whole: Some(self.or(upper, lower)), upper: Some(upper), word: Some(word), bytes: [None; 2] }
    }

    /// The type of a member of a set of registers.
    pub(super) fn carried_type(&self, number: usize) -> Type {
        match number {
            FIRST_VECTOR.. => I8X16,
            FIRST_FLOAT.. => F64,
            _ => type_of(self.full_width(number)),
        }
    }

    pub(super) fn carried_value(&mut self, number: usize) -> Value {
        if number >= FIRST_VECTOR {
            let vector = self.vector_register((number - FIRST_VECTOR) as u8);
            return self.cast(vector, I8X16);
        } else if number >= FIRST_FLOAT {
            return self.float_register((number - FIRST_FLOAT) as u8);
        }
        let whole = self.whole_register(number);
        self.value(whole)
    }

    pub(super) fn receive_register(&mut self, number: usize, value: Value) {
        match number {
            FIRST_VECTOR.. => self.state.vectors[number - FIRST_VECTOR] = Some(value.into()),
            FIRST_FLOAT.. => self.state.floats[number - FIRST_FLOAT] = Some(value),
            _ => self.state.registers[number].whole = Some(Symbol::new(self.full_width(number), value)),
        }
    }

    /// Puts the registers into the context and forgets them. A value that is held across a call tends to be given a
    /// place on the host's stack for the whole of its loop.
    pub(super) fn release_registers(&mut self) {
        self.store_registers(Registers::MAX);
        (self.state.registers, self.state.floats, self.state.vectors) = Default::default();
    }

    /// Puts into the context those of `set` that it lacks.
    pub(super) fn store_registers(&mut self, set: Registers) {
        for number in members(set & self.state.dirty & in_use(self.state.shape)) {
            if number >= FIRST_VECTOR {
                self.store_vector_register((number - FIRST_VECTOR) as u8);
                continue;
            }
            let offset = if number < FIRST_FLOAT {
                at!(context.cpu.regs) + 4 * number
            } else {
                at!(context.cpu.fpu.doubles) + 8 * (number - FIRST_FLOAT)
            };
            let value = self.carried_value(number);
            self.builder.ins().store(access(), value, self.runtime, offset as i32);
        }
        self.state.dirty &= !set;
    }
}
