//! Which function carries out each operation.

use super::{
    alu, bits, control, decimal,
    emit::{Emit, Flow},
    flags, multiply, shift, stack, string, transfer,
    vector::{self, VectorEmit},
    x87,
};
use crate::decode::{Insn, Op};

/// One operation, as a type.
pub(crate) trait Semantics {
    const OP: Op;
    fn run<E: VectorEmit>(e: &mut E, insn: &Insn) -> Flow;
}

/// Is told an operation's type, by the method that says which of its variations deserve code of their own.
pub(crate) trait Specialise {
    type Output;
    /// Each width, with a register or memory on either side, or an immediate second.
    fn binary<S: Semantics>(self) -> Self::Output;
    /// Each width, with a register first and a register or memory second.
    fn loading<S: Semantics>(self) -> Self::Output;
    /// Each width, with a register or memory first and an immediate or CL second.
    fn shifting<S: Semantics>(self) -> Self::Output;
    /// Each width and kind of the one operand.
    fn unary<S: Semantics>(self) -> Self::Output;
    /// Each width.
    fn sized<S: Semantics>(self) -> Self::Output;
    /// Each condition.
    fn conditional<S: Semantics>(self) -> Self::Output;
    /// None.
    fn plain<S: Semantics>(self) -> Self::Output;
}

macro_rules! operations {
    (integer { $($integer:tt)* } numeric { $($numeric:tt)* }) => {
        operations!(@all $($integer)* $($numeric)*);
        #[cfg(baseline)]
        operations!(@integer $($integer)*);
    };
    (@integer $($class:ident $($op:ident)|+ => $function:path;)*) => {
        /// As [`execute`], on a machine that has no floating point and no vectors, and so delegates those.
        pub(crate) fn execute_integer<E: Emit>(e: &mut E, insn: &Insn) -> Flow {
            match insn.op { $($(Op::$op)|+ => $function(e, insn),)* _ => e.delegate(insn) }
        }
    };
    (@all $($class:ident $($op:ident)|+ => $function:path;)*) => {
        /// Carries out, or translates, any instruction.
        pub(crate) fn execute<E: VectorEmit>(e: &mut E, insn: &Insn) -> Flow {
            match insn.op { $($(Op::$op)|+ => $function(e, insn),)* }
        }

        pub(crate) fn specialise<T: Specialise>(op: Op, specialiser: T) -> T::Output {
            match op {$($(Op::$op => {
                struct This;
                impl Semantics for This {
                    const OP: Op = Op::$op;
                    #[inline(always)]
                    fn run<E: VectorEmit>(e: &mut E, insn: &Insn) -> Flow {
                        $function(e, insn)
                    }
                }
                specialiser.$class::<This>()
            })+)*}
        }
    };
}

operations! {
    integer {
        binary Add | Adc | Sub | Sbb | And | Or | Xor => alu::combine;
        binary Cmp | Test => alu::compare;
        unary Inc | Dec | Neg | Not => alu::unary;
        plain Xadd => alu::xadd;
        plain Cmpxchg => alu::cmpxchg;
        plain Cmpxchg8b => alu::cmpxchg8b;
        unary Mul | Imul => multiply::multiply;
        loading ImulPair | ImulImmediate => multiply::multiply_low;
        unary Div | Idiv => multiply::divide;

        plain Daa | Das => decimal::adjust_packed;
        plain Aaa | Aas => decimal::adjust_unpacked;
        plain Aam => decimal::aam;
        plain Aad => decimal::aad;
        plain Salc => decimal::salc;

        shifting Shl | Shr | Sar => shift::shift;
        shifting Rol | Ror => shift::rotate;
        sized Rcl | Rcr => shift::rotate_through_carry;
        plain Shld | Shrd => shift::shift_double;
        plain SetMinusOne => shift::set_minus_one;
        plain BitTest => bits::bit_test;
        plain Bsf | Bsr => bits::bit_scan;
        plain Bswap => bits::bswap;

        binary Mov => transfer::mov;
        unary Xchg => transfer::xchg;
        sized Lea => transfer::lea;
        loading MovzxByte | MovzxWord | MovsxByte | MovsxWord => transfer::extend;
        sized Cbw => transfer::cbw;
        sized Cwd => transfer::cwd;
        plain Xlat => transfer::xlat;
        sized Setcc => transfer::setcc;
        loading Cmov => transfer::cmov;
        sized MovFromSeg => transfer::mov_from_segment;
        plain MovToSeg => transfer::mov_to_segment;
        sized LoadFar => transfer::load_far_pointer;
        plain In => transfer::port_in;
        plain Out => transfer::port_out;
        sized Movs | Stos | Lods | Scas | Cmps => string::element;
        plain Outs => string::outs;

        unary Push => stack::push;
        unary Pop => stack::pop;
        sized PushSeg => stack::push_segment;
        sized PopSeg => stack::pop_segment;
        sized Pushf => stack::pushf;
        sized Popf => stack::popf;
        sized Pusha => stack::pusha;
        sized Popa => stack::popa;
        sized Enter => stack::enter;
        sized Leave => stack::leave;

        plain Lahf => flags::lahf;
        plain Sahf => flags::sahf;
        plain SetCarry => flags::set_carry;
        plain Cmc => flags::cmc;
        plain SetDirection => flags::set_direction;
        plain Cli => flags::cli;
        plain Sti => flags::sti;

        conditional Jcc => control::jcc;
        plain Jcxz => control::jcxz;
        plain Loop | LoopWhile => control::count_down;
        unary Jmp | Call => control::near;
        sized JmpFar | CallFar => control::far;
        sized Ret => control::ret;
        sized RetFar | Iret => control::ret_far;
        plain PopCs | MovCs => control::load_cs;
        plain Int => control::int;
        plain Into => control::into;
        plain Bound => control::bound;

        plain Nop | Invalidate => nothing;
        // INS is here because its port may change where its store goes.
        plain Rep | Ins | Escape | Fxsave | Fxrstor | Hlt | Service | Cpuid | Rdtsc | Rdrand | Rdmsr | Wrmsr | Sysenter | Sysexit | Smsw | Lmsw | Clts
            | StoreTable | LoadTable | MovFromControl | MovToControl | MovFromDebug | MovToDebug | Sldt | Str | Lldt | Ltr
            | MovFromTest | MovToTest | Loadall | Verify | Lar | Lsl | Arpl | Invalid | Forbidden | NoCoprocessor => Emit::delegate;
    }
    numeric {
        unary FloatArithmetic => x87::arithmetic;
        unary FloatCompare => x87::compare;
        unary FloatLoad => x87::load;
        unary FloatStore => x87::store;
        plain FloatStoreInteger => x87::store_integer;
        plain FloatExchange => x87::exchange;
        plain FloatFunction => x87::function;
        plain FloatControl => x87::control;
        plain Wait => x87::wait;

        plain Mmx | Sse | SseFloat => vector::execute;
        plain Ldmxcsr => vector::ldmxcsr;
        plain Stmxcsr => vector::stmxcsr;
        plain Clflush => vector::clflush;
    }
}

#[inline(always)]
fn nothing<E>(_: &mut E, _: &Insn) -> Flow {
    Ok(())
}
