//! Building a region's function.
//!
//! It takes the runtime and the number of an entry, finds the guest's state in the runtime and leaves it there, and
//! answers with the address of the code that comes next.

use cranelift_codegen::{
    ir::{
        AbiParam, Function, InstBuilder, Signature,
        types::{I32, I64},
    },
    isa::{CallConv, TargetFrontendConfig},
};
use cranelift_frontend::{FunctionBuilder, FunctionBuilderContext};

use super::{
    build::access,
    state::State,
    survey::Summary,
    translator::{Current, Exits, Translator, Weights},
    unroll,
};
use crate::{
    codegen::{Assumptions, Plan},
    runtime::at,
};

/// What the IR depends on of its host: the convention of calls to Rust, and the size of a pointer.
pub(crate) type Target = TargetFrontendConfig;

/// What there is to know of a region's function, beside its IR.
pub(crate) struct Lowered {
    /// By number, the block of the plan that each entry starts with.
    pub entries: Vec<usize>,
    pub weights: Weights,
    pub assumptions: Assumptions,
}

/// `convention` is that by which the function is called.
pub(crate) fn region(
    plan: &Plan,
    target: Target,
    convention: CallConv,
    function: &mut Function,
    context: &mut FunctionBuilderContext,
) -> Lowered {
    let graph = unroll::graph(plan);
    let whole = graph.nodes.iter().fold(Summary::default(), |whole, node| Summary {
        wide: whole.wide | node.summary.wide,
        segments_used: whole.segments_used | node.summary.segments_used,
        segments_loaded: whole.segments_loaded | node.summary.segments_loaded,
        indexes_ram: whole.indexes_ram | node.summary.indexes_ram,
        ..whole
    });
    let assumptions = Assumptions::new(plan, whole.segments_used);
    let quad = AbiParam::new(I64);
    function.signature = Signature { params: vec![quad; 2], returns: vec![quad], call_conv: convention };
    let mut builder = FunctionBuilder::new(function, context);
    let [start, dispatcher, refusal, look_up] = [2; 4].map(|parameters| {
        let block = builder.create_block();
        (0..parameters).for_each(|_| _ = builder.append_block_param(block, I64));
        block
    });
    builder.switch_to_block(start);
    let runtime = builder.block_params(start)[0];
    let budget = builder.ins().load(I32, access(), runtime, at!(shortcuts.budget) as i32);
    let budget = builder.ins().uextend(I64, budget);
    let mut translator = Translator {
        builder,
        weights: Weights::new(),
        plan,
        host_convention: target.default_call_conv,
        signatures: Vec::new(),
        runtime,
        whole,
        assumptions,
        has_fpu: graph.has_fpu,
        steady_ram: None,
        steady_segments: [None; 6],
        exits: Exits { dispatcher, refusal, look_up },
        state: State::new(plan.shape, budget),
        current: Current::new(plan, 0, plan.blocks[0].site, 0),
    };
    let mut layout = translator.lay_out(&graph);
    translator.prologue(&mut layout);
    translator.nodes(&mut layout);
    translator.epilogue();
    translator.builder.seal_all_blocks();
    translator.builder.finalize(target);
    Lowered {
        entries: graph.entries.iter().map(|&(block, _)| block).collect(),
        weights: translator.weights,
        assumptions,
    }
}
