//! Running a back end on a plan, and timing it.

use std::time::Duration;

use crate::{
    Options,
    backend::{self, Backend, Failure, Output},
    codegen::Plan,
    options::BackendChoice,
};

pub(super) struct Compiled {
    pub plan: Plan,
    /// `None` if the back end has declined it.
    pub output: Option<Output>,
    pub time: Duration,
}

pub(super) struct Compiler {
    options: Options,
    /// The general one is made when it is first needed.
    backend: Option<Box<dyn Backend>>,
}

impl Compiler {
    pub fn general(options: Options) -> Self {
        Self { options, backend: None }
    }

    pub fn baseline(options: Options) -> Option<Self> {
        Some(Self { options, backend: Some(backend::baseline_backend()?) })
    }

    fn compile(&mut self, plan: Plan) -> Result<Compiled, Failure> {
        let began = self.options.platform.now();
        let lists = self.options.observer.as_ref().is_some_and(|observer| observer.listings);
        let backend = self.backend.take().map_or_else(|| general_backend(self.options.backend), Ok)?;
        let output = self.backend.insert(backend).compile(&plan, lists)?;
        Ok(Compiled { plan, output, time: self.options.platform.now().saturating_sub(began) })
    }

    /// Compiles a plan, with a panic as one more failure.
    pub fn attempt(&mut self, plan: Plan) -> Result<Compiled, String> {
        let outcome = std::panic::catch_unwind(std::panic::AssertUnwindSafe(|| self.compile(plan)));
        outcome.map_err(|_| "the compiler has failed")?.map_err(|error| error.to_string())
    }
}

/// No other back end stands in for the optimiser when it is asked for by name.
fn general_backend(choice: BackendChoice) -> Result<Box<dyn Backend>, Failure> {
    if choice == BackendChoice::Optimiser && !choice.is_available() {
        return Err("the optimiser needs x86-64 with AVX and BMI2".into());
    }
    backend::general_backend(choice)
}
