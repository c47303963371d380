//! Building a region's function, and the one through which Rust calls it.

use cranelift_codegen::{
    ir::{AbiParam, Function, InstBuilder, Signature, types::I64},
    isa::TargetFrontendConfig,
};
use cranelift_frontend::{FunctionBuilder, FunctionBuilderContext};

use super::{
    exit::signature,
    plan::Plan,
    state::State,
    survey::Summary,
    translator::{Current, Exits, Translator, Weights},
    unroll,
};
use crate::blocks::Site;

/// What the IR depends on of its host: the convention of calls to Rust, and the size of a pointer.
pub(crate) type Target = TargetFrontendConfig;

/// Builds a region's function, and gives its entries and the weights of its blocks.
pub(crate) fn region(
    plan: &Plan,
    target: Target,
    function: &mut Function,
    context: &mut FunctionBuilderContext,
) -> (Vec<Site>, Weights) {
    let graph = unroll::graph(plan);
    let whole = graph.nodes.iter().fold(Summary::default(), |whole, node| Summary {
        wide: whole.wide | node.summary.wide,
        segments_used: whole.segments_used | node.summary.segments_used,
        segments_loaded: whole.segments_loaded | node.summary.segments_loaded,
        indexes_ram: whole.indexes_ram | node.summary.indexes_ram,
        ..whole
    });
    function.signature = signature();
    let mut builder = FunctionBuilder::new(function, context);
    let [start, dispatcher, look_up, chain] = [4, 2, 3, 3].map(|parameters| {
        let block = builder.create_block();
        (0..parameters).for_each(|_| _ = builder.append_block_param(block, I64));
        block
    });
    builder.switch_to_block(start);
    let (runtime, budget) = (builder.block_params(start)[0], builder.block_params(start)[2]);
    let mut translator = Translator {
        builder,
        weights: Weights::new(),
        plan,
        host_convention: target.default_call_conv,
        signatures: Vec::new(),
        runtime,
        whole,
        has_fpu: graph.has_fpu,
        steady_ram: None,
        steady_segments: [None; 6],
        exits: Exits { dispatcher, look_up, chain },
        state: State::new(plan.shape, budget),
        current: Current::new(plan, 0, plan.blocks[0].site, 0),
    };
    let mut layout = translator.lay_out(&graph);
    translator.prologue(&mut layout);
    translator.nodes(&mut layout);
    translator.epilogue();
    translator.builder.seal_all_blocks();
    translator.builder.finalize(target);
    (graph.entries.iter().map(|&(site, _)| site).collect(), translator.weights)
}

/// Regions call each other in Cranelift's tail convention, which Rust cannot call.
pub(crate) fn trampoline(target: Target, function: &mut Function, context: &mut FunctionBuilderContext) {
    let region = signature();
    function.signature = Signature { call_conv: target.default_call_conv, ..region.clone() };
    function.signature.params.push(AbiParam::new(I64));
    let mut builder = FunctionBuilder::new(function, context);
    let (block, region) = (builder.create_block(), builder.import_signature(region));
    builder.append_block_params_for_function_params(block);
    builder.switch_to_block(block);
    let mut arguments = builder.block_params(block).to_vec();
    let code = arguments.remove(arguments.len() - 1);
    let call = builder.ins().call_indirect(region, code, &arguments);
    let outcome = builder.inst_results(call)[0];
    builder.ins().return_(&[outcome]);
    builder.seal_all_blocks();
    builder.finalize(target);
}
