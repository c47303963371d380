//! The operations that encodings stand for. `semantics` says what each does.

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[rustfmt::skip]
pub(crate) enum Op {
    Add, Adc, Sub, Sbb, And, Or, Xor, Cmp, Test, Inc, Dec, Neg, Not, Xadd, Cmpxchg, Cmpxchg8b,
    Mul, Imul, ImulPair, ImulImmediate, Div, Idiv,
    Daa, Das, Aaa, Aas, Aam, Aad, Salc,
    Shl, Shr, Sar, Rol, Ror, Rcl, Rcr, Shld, Shrd, SetMinusOne, BitTest, Bsf, Bsr, Bswap,
    Mov, Xchg, Lea, MovzxByte, MovzxWord, MovsxByte, MovsxWord, Cbw, Cwd, Xlat, Setcc, Cmov,
    MovFromSeg, MovToSeg, LoadFar, In, Out,
    Movs, Stos, Lods, Scas, Cmps, Ins, Outs, Rep,
    Push, Pop, PushSeg, PopSeg, Pushf, Popf, Pusha, Popa, Enter, Leave,
    Lahf, Sahf, SetCarry, Cmc, SetDirection, Cli, Sti,
    Jcc, Jcxz, Loop, LoopWhile, Jmp, Call, JmpFar, CallFar, Ret, RetFar, Iret, PopCs, MovCs, Int, Into, Bound,
    FloatArithmetic, FloatCompare, FloatLoad, FloatStore, FloatStoreInteger, FloatExchange, FloatFunction, FloatControl,
    /// Any other x87 instruction.
    Escape,
    Wait,
    /// Any vector instruction that uses an MMX register; of the rest, those that ignore MXCSR and those that do not.
    Mmx, Sse, SseFloat,
    Ldmxcsr, Stmxcsr, Fxsave, Fxrstor, Clflush,
    Nop, Hlt, Service, Cpuid, Rdtsc, Rdrand, Rdmsr, Wrmsr, Sysenter, Sysexit,
    Smsw, Lmsw, Clts, StoreTable, LoadTable, MovFromControl, MovToControl, MovFromDebug, MovToDebug,
    MovFromTest, MovToTest, Loadall,
    /// INVD, WBINVD and INVLPG, which find nothing stale.
    Invalidate,
    Sldt, Str, Lldt, Ltr, Verify, Lar, Lsl, Arpl,
    /// These three only fault: with an invalid opcode, with general protection, and for want of the x87.
    Invalid, Forbidden, NoCoprocessor,
}

impl Op {
    pub const STRINGS: [Self; 7] = [Self::Movs, Self::Stos, Self::Lods, Self::Scas, Self::Cmps, Self::Ins, Self::Outs];

    /// Whether no instruction can follow this one in a block.
    #[inline(always)]
    pub fn ends_block(self) -> bool {
        use Op::*;
        matches!(self, Jcc | Jcxz | Loop | LoopWhile | Jmp | Call | JmpFar | CallFar | Ret | RetFar | Iret)
            || matches!(self, PopCs | MovCs | Int | Sysenter | Sysexit | Hlt | Invalid | Forbidden | NoCoprocessor)
            || self == Loadall
    }

    /// Whether it is one of the x87's.
    #[inline(always)]
    pub fn is_float(self) -> bool {
        use Op::*;
        matches!(self, FloatArithmetic | FloatCompare | FloatLoad | FloatStore | FloatStoreInteger | FloatExchange)
            || matches!(self, FloatFunction | FloatControl | Escape)
    }

    /// Whether it works on floating point or on vectors.
    #[cfg(feature = "native")]
    pub fn is_numeric(self) -> bool {
        self.needs_shape() || matches!(self, Self::Sse | Self::Ldmxcsr | Self::Stmxcsr)
    }

    /// Whether what it does depends on the x87's shape, or can change that.
    #[cfg(feature = "native")]
    pub fn needs_shape(self) -> bool {
        self.is_float() || matches!(self, Self::Wait | Self::Mmx | Self::SseFloat | Self::Fxrstor)
    }

    /// Whether a string instruction reads at DS:SI.
    #[inline(always)]
    pub fn has_source(self) -> bool {
        matches!(self, Self::Movs | Self::Lods | Self::Cmps | Self::Outs)
    }

    /// Whether a string instruction reads or writes at ES:DI.
    #[inline(always)]
    pub fn has_destination(self) -> bool {
        !matches!(self, Self::Lods | Self::Outs)
    }

    /// Whether a string instruction sets the flags.
    #[inline(always)]
    pub fn compares(self) -> bool {
        matches!(self, Self::Scas | Self::Cmps)
    }
}
