//! Moving many values at once: to a join, and for a call.
//!
//! The first jump to a join settles where its values are, and the others follow suit. That jump is the busiest unless
//! the join starts a loop, and then the last round shows what the busiest one brings.

use super::{
    graph::{BlockId, Value},
    liveness::NEVER,
    program::{ARGUMENTS, Input},
    registers::{Allocator, Arrival, CALLEE_SAVED, Placement, SPARE_SLOT, holds_floats},
};
use crate::{
    Width::Qword,
    backend::assembler::{
        Register,
        x64::{CALL_INDIRECT, Operand, RAX, RCX, RDX, RSP, XMM0},
    },
};

/// A loop starts with at most so many registers of each kind in use, until more is known of it.
const MOST_AT_START: usize = 13;
/// Windows has a register for each of the first arguments, by position, and then goes on in the frame.
const WINDOWS_ARGUMENTS: [Register; 4] = [RCX, RDX, Register(8), Register(9)];

impl Allocator<'_> {
    /// Each pair is a destination and its source.
    fn move_all(&mut self, mut moves: Vec<(Operand, Operand)>) {
        loop {
            moves.retain(|(to, from)| to != from);
            let ready = moves.iter().position(|&(to, _)| moves.iter().all(|&(_, from)| from != to));
            let Some(&(to, from)) = moves.get(ready.unwrap_or(0)) else { return };
            let (old, new) = match (to, from) {
                _ if let Some(index) = ready => {
                    self.transfer(to, from);
                    moves.swap_remove(index);
                    continue;
                }
                // Only cycles are left.
                (Operand::Register(a), Operand::Register(b)) if !holds_floats(a) => {
                    self.out.op(Qword, &[0x87], a.0, b);
                    moves.swap_remove(0);
                    (to, from)
                }
                _ => {
                    self.transfer(Operand::at(RSP, SPARE_SLOT), to);
                    (to, Operand::at(RSP, SPARE_SLOT))
                }
            };
            moves.iter_mut().filter(|(_, source)| *source == old).for_each(|(_, source)| *source = new);
        }
    }

    /// Puts the present instruction's inputs in these places.
    pub fn pass(&mut self, places: impl IntoIterator<Item = Operand>) {
        let moves =
            places.into_iter().zip(&self.step().inputs).map(|(to, &input)| (to, self.location(input))).collect();
        self.move_all(moves);
    }

    pub fn call(&mut self) {
        let volatile = (0..32).map(Register).filter(|register| !CALLEE_SAVED.contains(register));
        for register in volatile.clone() {
            let Some(value) = self.now.at(register).filter(|&value| !self.is_last_use(value)) else { continue };
            match CALLEE_SAVED.into_iter().find(|&safe| self.now.is_free(safe) && !holds_floats(register)) {
                Some(safe) => self.relocate(register, safe),
                None => self.store(value),
            }
        }
        let (arguments, mut places) = (&self.step().inputs[1..], vec![RAX.into()]);
        for (position, &argument) in arguments.iter().enumerate() {
            let is_alike = |&&other: &&Input| cfg!(windows) || self.is_float(other) == self.is_float(argument);
            let rank = arguments[..position].iter().filter(is_alike).count();
            places.push(match if cfg!(windows) { WINDOWS_ARGUMENTS.get(rank) } else { ARGUMENTS.get(rank) } {
                Some(_) if self.is_float(argument) => Register(XMM0.0 + rank as u8).into(),
                Some(&register) => register.into(),
                None => Operand::at(RSP, 8 * rank),
            });
        }
        self.pass(places);
        self.out.through(CALL_INDIRECT, RAX.into());
        volatile.for_each(|register| *self.now.at(register) = None);
    }

    /// Moves the values to where the jump's target has them.
    pub fn join(&mut self, target: BlockId) {
        let (parameters, arguments) = (&self.program.blocks[target].parameters, &self.step().inputs);
        let source =
            |value| parameters.iter().position(|&own| own == value).map_or(Input::Value(value), |at| arguments[at]);
        let needs: Vec<_> = self.liveness.at_start[target].iter().map(|&(value, _)| (value, source(value))).collect();
        let arrivals = needs.iter().map(|&(_, input)| {
            input
                .value()
                .map_or((true, false), |value| (self.now.register(value).is_some(), self.now.stored.contains(&value)))
        });
        let (arrivals, is_busiest): (Vec<_>, _) = (arrivals.collect(), self.busiest[target] == self.at.0);
        let start = match self.starts[target].take() {
            Some(start) => {
                self.arrivals[target] = if is_busiest { Some(arrivals) } else { self.arrivals[target].take() };
                start
            }
            None if is_busiest => self.settle(target, &needs, &arrivals, true),
            None => {
                let expected = self.arrivals[target].clone().unwrap_or_else(|| self.guess(target));
                self.settle(target, &needs, &expected, false)
            }
        };
        let mut moves = Vec::new();
        for (value, input) in needs {
            let (from, is_stored) =
                (self.location(input), input == Input::Value(value) && self.now.stored.contains(&value));
            moves.extend(start.register(value).map(|register| (register.into(), from)));
            if start.stored.contains(&value) && !is_stored {
                moves.push((self.slot(value), from));
            }
        }
        self.move_all(moves);
        self.starts[target] = Some(start);
    }

    /// The values that are needed soonest get the registers.
    fn guess(&self, target: BlockId) -> Vec<Arrival> {
        let (needs, is_float) = (&self.liveness.at_start[target], &self.program.is_float);
        let arrival = |&(value, distance): &(Value, u32)| {
            let is_sooner =
                |&&(other, own): &&(Value, u32)| is_float[other] == is_float[value] && (own, other) < (distance, value);
            let room = if distance < NEVER { MOST_AT_START } else { MOST_AT_START - 1 };
            let has_register = needs.iter().filter(is_sooner).count() < room;
            (has_register, !has_register)
        };
        needs.iter().map(arrival).collect()
    }

    fn settle(
        &mut self,
        target: BlockId,
        needs: &[(Value, Input)],
        arrivals: &[Arrival],
        is_busiest: bool,
    ) -> Placement {
        let (parameters, mut start) = (&self.program.blocks[target].parameters, Placement::default());
        let present = |input: Input| {
            let register = self.now.register(input.value()?)?;
            (is_busiest || ![RAX, RCX, RDX].contains(&register)).then_some(register)
        };
        // What is no parameter stays where it is, and then each parameter goes where the code after the join wants it.
        for preference in 0..4 {
            for (&(value, input), _) in needs.iter().zip(arrivals).filter(|&(_, &(has_register, _))| has_register) {
                let register = match preference {
                    _ if start.register(value).is_some() => None,
                    0 => present(input).filter(|_| !parameters.contains(&value)),
                    1 => self.hint(value),
                    2 => present(input),
                    _ => Self::candidates(self.program.is_float[value]).rfind(|&register| start.is_free(register)),
                };
                register.into_iter().for_each(|register| _ = start.at(register).get_or_insert(value));
            }
        }
        start.reserved = if parameters.len() > 1 { 0 } else { self.now.reserved };
        for (&(value, _), &(_, is_stored)) in needs.iter().zip(arrivals) {
            let (register, is_parameter) = (start.register(value), parameters.contains(&value));
            start.stored.extend((register.is_none() || is_stored && !is_parameter).then_some(value));
            if is_parameter {
                self.homes[value] = register;
                start.reserved |= register.map_or(0, |register| 1 << register.0);
            }
        }
        start
    }
}
