//! The common cases of the extended x87's routines, in line and in 64-bit integers.
//!
//! A case is common if its operands are normal and of moderate size, and it raises no flag that is not set already. Any
//! other goes to the routine itself, out of the way of the hot code. Nothing is stored until the last such test.

mod arithmetic;
mod convert;

use cranelift_codegen::ir::Block;

use super::{symbol::Symbol, translator::Translator};
use crate::{
    Width::{Dword, Qword, Word},
    runtime::at,
    semantics::x87::{Extended, ExtendedEmit},
    value::{Alu, Value},
    x87::{
        exact::Ieee,
        modrm::FRNDINT,
        routines::Routine,
        words::{C1, INEXACT, ROUND_DOWN, ROUND_TO_NEAREST, ROUND_TO_ZERO, ROUND_UP, ROUNDING},
    },
};

const BIAS: i64 = 0x3FFF;
const EXPONENT: i64 = 0x7FFF;
const SIGN: i64 = 0x8000;
const SIGN_POSITION: i64 = 15;
/// From this middle field of ModRM on, arithmetic is division.
const DIVIDE: u8 = 6;

/// An 80-bit value, with its sign and exponent in the low word of a doubleword.
type Number = Extended<Symbol>;

/// The code of one common case, while it is being written.
struct Common<'t, 'a> {
    e: &'t mut Translator<'a>,
    /// Where the other cases go, once any has been met.
    otherwise: Option<Block>,
}

impl Translator<'_> {
    /// Does a routine's common case, if it has one, and goes to `done`. Says whether there are other cases, and if so
    /// what is written next gets them.
    pub(super) fn try_in_line(&mut self, routine: Routine, arguments: [u8; 4], operand: Symbol, done: Block) -> bool {
        let (mut common, [first, second, third, _]) = (Common { e: self, otherwise: None }, arguments);
        match routine {
            Routine::Arithmetic { field: field @ ..DIVIDE, source } => {
                let (top, other) = (common.register(first), common.source(source, second, operand));
                common.arithmetic(field, top, other, third);
            }
            Routine::Compare { source } => {
                let (top, other) = (common.register(first), common.source(source, second, operand));
                common.compare(top, other);
            }
            Routine::Load { source } => {
                let value = common.source(source, first, operand);
                common.set_register(first, value);
                common.set_c1(Symbol::quad(0_u8));
            }
            Routine::StoreSingle => common.store_float(first, Ieee::SINGLE),
            Routine::StoreDouble => common.store_float(first, Ieee::DOUBLE),
            Routine::StoreInteger => common.store_integer(first, second.into(), third != 0),
            Routine::Function { modrm: FRNDINT } => common.round_to_integer(first),
            _ => return true,
        }
        let otherwise = common.otherwise;
        self.go_to(done, &[]);
        if let Some(block) = otherwise {
            self.builder.switch_to_block(block);
            self.builder.set_cold_block(block);
        }
        otherwise.is_some()
    }
}

impl Common<'_, '_> {
    /// The case is not common if `test` is not zero.
    fn give_up_if(&mut self, test: Symbol) {
        if test.known() != Some(0) {
            let block = *self.otherwise.get_or_insert_with(|| self.e.builder.create_block());
            self.e.branch_to(test, Some(block), |_| block);
        }
    }

    /// Gives up unless the top bit is set.
    fn require_integer_bit(&mut self, significand: Symbol) {
        let is_set = self.e.negative(significand);
        let is_clear = self.e.not(is_set);
        self.give_up_if(is_clear);
    }

    fn register(&mut self, number: u8) -> Number {
        let Extended { significand, sign_exponent } = self.e.extended(number);
        Number { significand, sign_exponent: self.e.unsigned(sign_exponent, Dword) }
    }

    fn set_register(&mut self, number: u8, value: Number) {
        let sign_exponent = self.e.unsigned(value.sign_exponent, Word);
        self.e.set_extended(number, Extended { significand: value.significand, sign_exponent });
    }

    /// `is_set` is 0 or 1.
    fn set_c1(&mut self, is_set: Symbol) {
        let word = self.e.shl(is_set, i64::from(C1.ilog2()));
        let word = self.e.unsigned(word, Word);
        self.e.write_runtime(at!(context.cpu.fpu.c1), word);
    }

    fn set_result(&mut self, bits: Symbol) {
        let bits = self.e.unsigned(bits, Qword);
        self.e.write_runtime(at!(context.cpu.fpu.buffer), bits);
    }

    /// The rounding control as it is at run time. Programs change it around single stores.
    fn direction(&mut self) -> Symbol {
        let control = self.e.read_runtime(at!(context.cpu.fpu.control), Word);
        self.e.and(control, i64::from(ROUNDING))
    }

    /// 1 if `kept`, followed by the fraction `lost`, rounds to the next magnitude, and otherwise 0.
    fn increment(&mut self, direction: Symbol, sign_exponent: Symbol, kept: Symbol, lost: Symbol) -> Symbol {
        let e = &mut *self.e;
        let (zero, all) = (Symbol::quad(0_u8), Symbol::quad(u64::MAX));
        // In this form a flagged exception is also masked.
        let exceptions = e.read_runtime(at!(context.cpu.fpu.exceptions), Word);
        let is_flagged = e.and(exceptions, i64::from(INEXACT));
        let is_news = e.select(is_flagged, zero, lost);
        self.give_up_if(is_news);

        let e = &mut *self.e;
        let is_odd = e.and(kept, 1);
        let to_nearest = e.sub(Symbol::quad(1_u64 << 63), is_odd);
        let threshold = match direction.known().map(|bits| bits as u16) {
            Some(ROUND_TO_NEAREST) => to_nearest,
            Some(ROUND_TO_ZERO) => return zero,
            _ => {
                let is_negative = e.and(sign_exponent, SIGN);
                let [down, up] = [ROUND_DOWN, ROUND_UP].map(|bits| Symbol::constant(Word, bits.into()));
                let outward = e.select(is_negative, down, up);
                let is_outward = e.equal(direction, outward);
                let directed = e.select(is_outward, zero, all);
                e.select(direction, directed, to_nearest)
            }
        };
        let is_beyond = e.below(threshold, lost);
        e.unsigned(is_beyond, Qword)
    }
}
