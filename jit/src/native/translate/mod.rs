//! The translator: the semantics, carried out on Cranelift values.
//!
//! Guest registers, flags and the budget live in SSA values, and reach the context only where control leaves the
//! region or joins outside a loop. An instruction that cannot go on takes a side exit from its own start, with all
//! of the state exact, and the interpreter does it again.

mod build;
mod control;
mod delegate;
mod emit;
mod entry;
mod flags;
mod float;
mod memory;
mod registers;
mod symbol;

use cranelift_codegen::{
    ir::{AbiParam, Block, Function, InstBuilder, SigRef, Signature, Value, types::I64},
    isa::{CallConv, TargetIsa},
};
use cranelift_frontend::{FunctionBuilder, FunctionBuilderContext};

use self::{flags::Source, registers::Register, symbol::Symbol};
use super::{
    graph::{Facts, Graph, Registers},
    plan::Plan,
    runtime::Reason,
};
use crate::{
    SegOff,
    decode::Insn,
    semantics::{self, emit::Emit, value::Alu},
    x87::Shape,
};

/// What is known at one point of the code. Whatever is `None` is in the context.
#[derive(Clone)]
struct State {
    registers: [Register; 8],
    floats: [Option<Value>; 8],
    /// The registers whose values the context lacks.
    dirty: Registers,
    shape: Shape,
    flags: [Source; 4],
    /// The groups of flags that the context has too, and whether it has the shape.
    stored_flags: u8,
    stored_shape: Option<Shape>,
    /// By `Field`. These are written through.
    fields: [Option<Symbol>; 6],
    /// The segments' linear bases as quadwords. These are written through.
    bases: [Option<Symbol>; 6],
    /// The budget is this value less `spent`.
    budget: Value,
    spent: i64,
}

impl State {
    fn new(shape: Shape, budget: Value) -> Self {
        let (registers, flags) = ([Register::default(); 8], [Source::Stored; 4]);
        Self {
            registers,
            floats: [None; 8],
            dirty: 0,
            shape,
            flags,
            stored_flags: 0,
            stored_shape: None,
            fields: [None; 6],
            bases: [None; 6],
            budget,
            spent: 0,
        }
    }
}

/// How a block ends.
#[derive(Clone, Copy)]
enum Ending {
    FallThrough,
    Branch { test: Symbol, target: u16 },
    Jump { cs: Symbol, ip: Symbol },
}

/// The instruction that is being translated.
struct Current<'a> {
    insn: &'a Insn,
    cs: u16,
    /// The budget that must be left after it.
    reserve: i64,
    side_exit: Option<Block>,
    /// Whether a port has asked for the region to be left after it.
    leaves: Option<Symbol>,
    ending: Ending,
}

struct Translator<'a> {
    builder: FunctionBuilder<'a>,
    plan: &'a Plan,
    host_convention: CallConv,
    signatures: Vec<(Signature, SigRef)>,
    context: Value,
    /// The sums of the nodes' facts, or everything while those are being gathered.
    whole: Facts,
    has_fpu: bool,
    /// The host addresses of the segments that the region never loads, which are found once at its entry.
    steady_segments: [Option<Value>; 6],
    /// Takes the budget and the low half of an outcome, and returns.
    exit: Block,
    /// Takes the budget, CS and IP, and goes on in another region if there is one.
    link: Block,
    state: State,
    current: Current<'a>,
    facts: Facts,
}

/// The type of a region's function. `runtime` describes it.
pub(super) fn signature() -> Signature {
    Signature { params: vec![AbiParam::new(I64); 4], returns: vec![AbiParam::new(I64)], call_conv: CallConv::Tail }
}

/// Builds a region's function, and gives its entries.
pub(super) fn region(
    plan: &Plan,
    isa: &dyn TargetIsa,
    function: &mut Function,
    context: &mut FunctionBuilderContext,
) -> Vec<SegOff> {
    let graph = {
        let (mut function, mut context) = (Function::new(), FunctionBuilderContext::new());
        let mut surveyor = Translator::new(plan, isa, &mut function, &mut context);
        Graph::new(plan, |block, shape| surveyor.survey(block, shape))
    };
    let mut translator = Translator::new(plan, isa, function, context);
    translator.has_fpu = graph.has_fpu;
    translator.whole = graph.nodes.iter().fold(Facts::default(), |whole, node| Facts {
        wide: whole.wide | node.facts.wide,
        segments_used: whole.segments_used | node.facts.segments_used,
        segments_loaded: whole.segments_loaded | node.facts.segments_loaded,
        ..whole
    });
    translator.translate(&graph);
    translator.builder.seal_all_blocks();
    translator.builder.finalize(isa.frontend_config());
    graph.entries.iter().map(|&(at, _)| at).collect()
}

impl<'a> Translator<'a> {
    fn new(
        plan: &'a Plan,
        isa: &dyn TargetIsa,
        function: &'a mut Function,
        context: &'a mut FunctionBuilderContext,
    ) -> Self {
        function.signature = signature();
        let mut builder = FunctionBuilder::new(function, context);
        let [start, exit, link] = [4, 2, 3].map(|parameters| {
            let block = builder.create_block();
            (0..parameters).for_each(|_| _ = builder.append_block_param(block, I64));
            block
        });
        builder.switch_to_block(start);
        let (context, budget) = (builder.block_params(start)[0], builder.block_params(start)[2]);
        Self {
            builder,
            plan,
            host_convention: isa.default_call_conv(),
            signatures: Vec::new(),
            context,
            whole: Facts { wide: 0xFF, segments_used: u8::MAX, segments_loaded: u8::MAX, ..Facts::default() },
            has_fpu: false,
            steady_segments: [None; 6],
            exit,
            link,
            state: State::new(plan.shape, budget),
            current: Current::new(&plan.blocks[0].insns[0], 0, 0),
            facts: Facts::default(),
        }
    }

    /// Translates a block from a state in which nothing is known, only to see what it does.
    fn survey(&mut self, block: usize, shape: Shape) -> Facts {
        self.state = State::new(shape, self.context);
        self.body(block, 0);
        let (planned, last) = (&self.plan.blocks[block], self.current.insn);
        let near = |offset: u16| SegOff::new(planned.start.segment, offset);
        let direct = match self.current.ending {
            Ending::FallThrough => vec![near(last.next)],
            Ending::Branch { target, .. } => vec![near(target), near(last.next)],
            Ending::Jump { .. }
                if matches!(last.op, semantics::Op::Jmp | semantics::Op::Call) && !last.jumps_indirectly() =>
            {
                vec![near(last.immediate as u16)]
            }
            Ending::Jump { .. } => Vec::new(),
        };
        let facts = std::mem::take(&mut self.facts);
        let flags_exposed = facts.flags_exposed | if planned.guard.is_some() { 0xF } else { 0 };
        let cost = facts.cost + planned.insns.len() as i64;
        Facts { direct, shape: Some(self.state.shape), flags_exposed, cost, ..facts }
    }

    /// Translates a block's instructions, and leaves the way that it ends in `current`.
    fn body(&mut self, block: usize, margin: i64) {
        let block = &self.plan.blocks[block];
        for (insn, done) in block.insns.iter().zip(1..) {
            self.current = Current::new(insn, block.start.segment, margin - done);
            let outcome = semantics::execute(self, insn);
            debug_assert!(outcome.is_ok(), "the translator abandons instructions only at run time");
            self.state.spent += 1;
            if let Some(leaves) = self.current.leaves {
                self.leave_if(leaves, insn.next, Reason::Left);
            }
        }
    }

    /// Leaves the instruction to the interpreter if `test` is not zero.
    fn side_exit_if(&mut self, test: Symbol) {
        if semantics::value::Value::known(test) == Some(0) {
            return;
        }
        if let Some(side_exit) = self.current.side_exit {
            let (test, next) = (self.value(test), self.builder.create_block());
            self.builder.ins().brif(test, side_exit, &[], next, &[]);
            self.builder.switch_to_block(next);
        } else {
            self.current.side_exit = Some(self.leave_if(test, self.current.insn.ip(), Reason::Left));
        }
    }

    /// The present budget.
    fn budget(&mut self) -> Symbol {
        self.sub(Symbol::new(crate::Width::Qword, self.state.budget), self.state.spent)
    }

    fn cs(&mut self) -> Symbol {
        self.selector(crate::Seg::Cs)
    }
}

impl<'a> Current<'a> {
    fn new(insn: &'a Insn, cs: u16, reserve: i64) -> Self {
        Self { insn, cs, reserve, side_exit: None, leaves: None, ending: Ending::FallThrough }
    }
}
