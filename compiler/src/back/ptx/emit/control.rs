//! Labels, branches and switches.
//!
//! An edge leaves its arguments in registers that only the start of its target reads. So they can be set before a
//! branch, whichever way that goes, and in any order.

use std::fmt::Write;

use super::Emitter;
use super::operands::Operand;
use crate::Result;
use crate::analysis::{Loop, Loops};
use crate::ir::{Block, Edge, Exit, Function, Inst, Op, Type};

/// A run of this many cases, of which at least every fourth value is one, is looked up in a table.
const LEAST_TABLE: usize = 6;
const MOST_SPARSE: u64 = 4;
/// So few are compared one by one.
const MOST_COMPARED: usize = 3;

/// The most instructions of a loop's test that are written again at its end.
const MOST_REPEATED: usize = 16;

/// A switch's operand, and where each of its edges starts.
struct Choice<'a> {
    value: Operand,
    ty: Type,
    labels: &'a [String],
}

fn label_of(block: Block) -> String {
    format!("$L_{block}")
}

impl Emitter<'_> {
    pub(super) fn new_label(&mut self) -> String {
        self.labels += 1;
        format!("$L_{}", self.labels)
    }

    fn place(&mut self, label: &str) {
        _ = writeln!(self.text, "{label}:");
    }

    pub(super) fn start_of(&mut self, block: Block, stays_rolled: bool) {
        if block == Function::ENTRY {
            return self.receive_arguments();
        }
        self.place(&label_of(block));
        if stays_rolled {
            put!(self, ".pragma \"nounroll\"");
        }
        self.take_params(block);
    }

    fn take_params(&mut self, block: Block) {
        for &param in &self.function.blocks[block].params {
            let ty = self.function.ty(param);
            let (to, from) = (self.home(param), self.registers.incoming(param, ty));
            self.copy(to, from, ty);
        }
    }

    /// The header that a block jumps back to, if that is no more than its loop's test.
    pub(super) fn test_to_repeat(&self, block: Block, loops: &Loops) -> Option<Block> {
        let [Edge { target: header, .. }] = self.function.blocks[block].terminator.edges[..] else { return None };
        let data = &self.function.blocks[header];
        let is_plain = |&inst: &Inst| match self.function.insts[inst].op {
            Op::Load(access) => !access.volatile,
            op => op.is_pure(),
        };
        let is_test = data.terminator.exit == Exit::Branch
            && self.function.successors(header).any(|to| !loops.contains(header, to))
            && data.insts.len() <= MOST_REPEATED
            && data.insts.iter().all(is_plain);
        // The copy would lead straight into an inner loop, and the assembler would then take the two for one.
        let is_innermost = |found: &Loop| found.blocks[1..].iter().all(|&inner| loops.headed_by(inner).is_none());
        (is_test && loops.contains(header, block) && loops.headed_by(header).is_some_and(is_innermost))
            .then_some(header)
    }

    /// The assembler unrolls only a loop that ends in its test. Registers can be set twice, so a copy does for that.
    pub(super) fn repeat_test(&mut self, block: Block, header: Block, next: Option<Block>) -> Result<()> {
        self.pass(&self.function.blocks[block].terminator.edges[0]);
        self.take_params(header);
        self.function.blocks[header].insts.iter().try_for_each(|&inst| self.instruction(inst))?;
        self.terminator(header, next);
        Ok(())
    }

    fn pass(&mut self, edge: &Edge) {
        for (&param, &arg) in self.function.blocks[edge.target].params.iter().zip(&edge.args) {
            let ty = self.function.ty(param);
            let (to, from) = (self.registers.incoming(param, ty), self.operand(arg));
            self.copy(to, from, ty);
        }
    }

    fn jump(&mut self, target: Block, next: Option<Block>) {
        if Some(target) != next {
            put!(self, "bra {}", label_of(target));
        }
    }

    /// `next` is the block that is written after this one.
    pub(super) fn terminator(&mut self, block: Block, next: Option<Block>) {
        let terminator = &self.function.blocks[block].terminator;
        match (&terminator.exit, &terminator.edges[..]) {
            (Exit::Return, _) => self.give_back(&terminator.args),
            (Exit::Unreachable, _) => put!(self, "exit"),
            (Exit::Branch, [yes, no]) => {
                let (far, near, sense) = if Some(yes.target) == next { (no, yes, "!") } else { (yes, no, "") };
                self.pass(far);
                let condition = self.operand(terminator.args[0]);
                put!(self, "@{sense}{condition} bra {}", label_of(far.target));
                self.pass(near);
                self.jump(near.target, next);
            }
            (Exit::Switch(cases), edges) => {
                let own_label =
                    |edge: &Edge| if edge.args.is_empty() { label_of(edge.target) } else { self.new_label() };
                let labels: Vec<String> = edges.iter().map(own_label).collect();
                let (value, ty) = (self.in_register(terminator.args[0]), self.function.ty(terminator.args[0]));
                let mut cases = cases.clone();
                cases.sort_by_key(|case| case.0);
                cases.dedup_by_key(|case| case.0);
                self.search(&Choice { value, ty: ty.max(Type::I32), labels: &labels }, &cases);
                for (edge, label) in edges.iter().zip(&labels).filter(|(edge, _)| !edge.args.is_empty()) {
                    self.place(label);
                    self.pass(edge);
                    self.jump(edge.target, None);
                }
            }
            (_, edges) => {
                self.pass(&edges[0]);
                self.jump(edges[0].target, next);
            }
        }
    }

    fn branch_if(&mut self, test: &str, (value, ty): (Operand, Type), bits: u64, label: &str) {
        let holds = self.registers.fresh(Type::Bool);
        put!(self, "setp.{test}.u{} {holds}, {value}, {bits:#x}", ty.bits());
        put!(self, "@{holds} bra {label}");
    }

    /// The cases are in order.
    fn search(&mut self, choice: &Choice, cases: &[(u64, usize)]) {
        let Choice { value, ty, labels } = *choice;
        match *cases {
            [(first, _), .., (last, _)]
                if cases.len() >= LEAST_TABLE && (last - first) / MOST_SPARSE < cases.len() as u64 =>
            {
                let mut targets = vec![labels[0].as_str(); (last - first) as usize + 1];
                cases.iter().for_each(|&(bits, edge)| targets[(bits - first) as usize] = &labels[edge]);
                let ([index, word], table) = ([ty, Type::I32].map(|ty| self.registers.fresh(ty)), self.new_label());
                put!(self, "sub.s{} {index}, {value}, {first:#x}", ty.bits());
                self.branch_if("gt", (index, ty), last - first, &labels[0]);
                put!(self, "cvt.u32.u{} {word}, {index}", ty.bits());
                put!(self, "{table}: .branchtargets {}", targets.join(", "));
                put!(self, "brx.idx {word}, {table}");
            }
            _ if cases.len() <= MOST_COMPARED => {
                cases.iter().for_each(|&(bits, edge)| self.branch_if("eq", (value, ty), bits, &labels[edge]));
                put!(self, "bra {}", labels[0]);
            }
            _ => {
                let ((lower, upper), above) = (cases.split_at(cases.len() / 2), self.new_label());
                self.branch_if("ge", (value, ty), upper[0].0, &above);
                self.search(choice, lower);
                self.place(&above);
                self.search(choice, upper);
            }
        }
    }
}
