//! The Rust functions that compiled code calls, with each one's signature derived from its type.

use std::marker::PhantomData;

use cranelift_codegen::ir::{Type, types};

use crate::x87::routines;

/// What can be passed or returned.
pub(crate) trait Argument {
    /// `None` for nothing.
    const TYPE: Option<Type>;
}

macro_rules! arguments {
    ($($rust:ty => $ir:expr),*) => {$(
        impl Argument for $rust {
            const TYPE: Option<Type> = $ir;
        }
    )*};
}
arguments!(() => None, u32 => Some(types::I32), u64 => Some(types::I64), i64 => Some(types::I64), f64 => Some(types::F64));

impl<T> Argument for *mut T {
    const TYPE: Option<Type> = Some(if size_of::<usize>() == 8 { types::I64 } else { types::I32 });
}

/// A function pointer of `N` arguments.
pub(crate) trait Callable<const N: usize>: Copy {
    const PARAMETERS: [Option<Type>; N];
    const RESULT: Option<Type>;
    fn address(self) -> u64;
}

macro_rules! callable {
    ($($count:literal: $($name:ident)*;)*) => {$(
        impl<R: Argument, $($name: Argument),*> Callable<$count> for unsafe extern "C" fn($($name),*) -> R {
            const PARAMETERS: [Option<Type>; $count] = [$($name::TYPE),*];
            const RESULT: Option<Type> = R::TYPE;

            fn address(self) -> u64 {
                (self as *const ()).expose_provenance() as u64
            }
        }
    )*};
}
callable!(1: A; 2: A B; 3: A B C; 4: A B C D; 5: A B C D E;);

impl Callable<3> for routines::Entry {
    const PARAMETERS: [Option<Type>; 3] = [<*mut ()>::TYPE, u32::TYPE, u64::TYPE];
    const RESULT: Option<Type> = u32::TYPE;

    fn address(self) -> u64 {
        (self as *const ()).expose_provenance() as u64
    }
}

/// A function's address as compiled code loads it, which is a quadword on every host.
#[derive(Clone, Copy)]
#[repr(transparent)]
pub(crate) struct Helper<F>(u64, PhantomData<F>);

impl<F> Helper<F> {
    pub fn new<const N: usize>(function: F) -> Self
    where
        F: Callable<N>,
    {
        Self(function.address(), PhantomData)
    }
}

/// Where in the runtime a [`Helper`] is.
pub(crate) struct Slot<F>(pub usize, PhantomData<F>);

impl<F> Slot<F> {
    /// `_field` names the field at `offset`, which gives the type.
    pub fn new<T>(offset: usize, _field: fn(&T) -> &Helper<F>) -> Self {
        Self(offset, PhantomData)
    }
}
