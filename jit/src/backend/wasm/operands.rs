//! Puts values on the stack, in the form that their user needs.

use cranelift_codegen::ir::{
    Value,
    types::{I8, I16, I64},
};
use wasm_encoder::ValType;

use super::{
    encoder::{Encoded, Encoder},
    usage::constant,
};

impl Encoder<'_> {
    /// As the value is kept.
    pub(super) fn push(&mut self, value: Value) -> Encoded {
        match self.function.dfg.value_def(value).inst() {
            Some(inst) if self.usage.is_deferred(value) => self.instruction(inst)?,
            _ => {
                let variable = self.variable(value);
                self.body.get(variable);
            }
        }
        Ok(())
    }

    /// The value's low bits, in a type that may be another size than its own.
    pub(super) fn push_as(&mut self, value: Value, kind: ValType) -> Encoded {
        match (constant(self.function, value), kind) {
            (Some(number), ValType::I32) => _ = self.sink().i32_const(number as i32),
            (Some(number), _) => _ = self.sink().i64_const(number),
            (None, _) => {
                self.push(value)?;
                match (self.kind(value), kind) {
                    (ValType::I64, ValType::I32) => _ = self.sink().i32_wrap_i64(),
                    (ValType::I32, ValType::I64) => _ = self.sink().i64_extend_i32_u(),
                    _ => {}
                }
            }
        }
        Ok(())
    }

    /// With zeros above an I8 or an I16.
    pub(super) fn push_unsigned(&mut self, value: Value) -> Encoded {
        self.push(value)?;
        let kind = self.type_of(value);
        if matches!(kind, I8 | I16) && !self.usage.is_clean(value) {
            self.sink().i32_const((1 << kind.bits()) - 1).i32_and();
        }
        Ok(())
    }

    /// With copies of the sign above an I8 or an I16.
    pub(super) fn push_signed(&mut self, value: Value) -> Encoded {
        self.push(value)?;
        match self.type_of(value) {
            I8 => _ = self.sink().i32_extend8_s(),
            I16 => _ = self.sink().i32_extend16_s(),
            _ => {}
        }
        Ok(())
    }

    pub(super) fn push_extended(&mut self, value: Value, is_signed: bool) -> Encoded {
        if is_signed { self.push_signed(value) } else { self.push_unsigned(value) }
    }

    /// An `i32` that is zero only if the value is.
    pub(super) fn push_test(&mut self, value: Value) -> Encoded {
        self.push_unsigned(value)?;
        if self.type_of(value) == I64 {
            self.sink().i64_const(0).i64_ne();
        }
        Ok(())
    }

    /// The count for a shift of so many bits, as that shift's type. WebAssembly wraps it only at 32 and 64.
    pub(super) fn push_count(&mut self, count: Value, bits: u32, kind: ValType) -> Encoded {
        match constant(self.function, count) {
            Some(count) if bits < 32 => _ = self.sink().i32_const(count as i32 & (bits as i32 - 1)),
            _ => {
                self.push_as(count, kind)?;
                if bits < 32 {
                    self.sink().i32_const(bits as i32 - 1).i32_and();
                }
            }
        }
        Ok(())
    }
}
