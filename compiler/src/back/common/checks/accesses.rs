//! Puts each access behind a test of its bounds and its alignment. One that fails is left out, and gives zeros.

use cranelift_entity::SecondaryMap;
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::bounds::{Bounds, Scene};
use super::lookup::Lookup;
use super::report::Report;
use super::variance::Variance;
use crate::Result;
use crate::abi::checks::Action;
use crate::abi::facts::ALIGNMENT;
use crate::analysis::greatest;
use crate::analysis::{Loops, Origins};
use crate::back::common::zeros::Zeros;
use crate::ir::{
    AtomicOp, Block, Builder, Cfg, Def, Dominators, Exit, Function, Inst, InstData, IntOp, IntTest, MatrixOp, Op,
    Place, Space, Transfer, Type, Value, Values,
};

/// The values that checked addresses are derived from, each with the spaces that it may be in.
type Pointers = FxHashMap<Value, SmallVec<[Space; 3]>>;

struct Checker<'a, 'f, 'm> {
    builder: Builder<'f>,
    scene: Scene<'a>,
    report: &'a mut Report<'m>,
    lookup: Lookup<'a>,
    zeros: Zeros<'a>,
    pointers: Pointers,
    /// Of the results and parameters among those.
    bounds: FxHashMap<Value, Bounds>,
    /// The positions of each block's parameters that are among them.
    pointer_params: SecondaryMap<Block, Vec<usize>>,
}

pub fn run(function: &mut Function, scene: Scene, report: &mut Report) -> Result<()> {
    let cfg = Cfg::new(function);
    let (exits, pointers) = (exits_that_follow_data(function, &cfg)?, pointers(function, &cfg, scene));
    let (lookup, (bounds, pointer_params)) = (Lookup::new(function, scene), Default::default());
    let zeros = Zeros::of(function, &cfg, &[], &scene.module.locals);
    let builder = Builder::new(function, Function::ENTRY);
    let mut checker = Checker { builder, scene, report, lookup, zeros, pointers, bounds, pointer_params };
    cfg.order.iter().for_each(|&block| checker.add_params(block));
    cfg.order.iter().for_each(|&block| checker.rewrite(block, exits.get(&block).copied()));
    function.resolve_aliases();
    Ok(())
}

fn is_checked(function: &Function, inst: Inst) -> bool {
    let data = &function.insts[inst];
    data.op.place().is_some() && data.site.is_some()
}

fn pointers(function: &Function, cfg: &Cfg, scene: Scene) -> Pointers {
    let origins = Origins::new(function, &scene.descriptor.pointer_arguments());
    let mut pending = Vec::new();
    for data in function.placed_insts().filter(|&inst| is_checked(function, inst)).map(|inst| &function.insts[inst]) {
        let inferred = origins.spaces(function, data.args[0]);
        let spaces = match data.op.place() {
            // DPC++ reaches the work-item variables, which are private here, through global pointers.
            Some(Place::Memory(space)) if space != Space::Generic && inferred != [Space::Private] => vec![space],
            _ => inferred,
        };
        pending.extend(spaces.into_iter().map(|space| (data.args[0], space)));
    }
    let mut pointers = Pointers::default();
    while let Some((pointer, space)) = pending.pop() {
        let spaces = pointers.entry(pointer).or_default();
        if spaces.contains(&space) {
            continue;
        }
        spaces.push(space);
        match (function.def(pointer), function.source(pointer)) {
            // An address may be added to a number, and is then looked up as a whole.
            (_, Some((Op::Offset, &[base, _]))) if !origins.is_plain_number(function, base) => {
                pending.push((base, space))
            }
            (_, Some((Op::Select, &[_, yes, no]))) => pending.extend([(yes, space), (no, space)]),
            (Def::Param(block), _) => {
                let index = function.blocks[block].params.iter().position(|&param| param == pointer);
                pending
                    .extend(cfg.edges_into(function, block).filter_map(|(_, edge)| Some((edge.args[index?], space))));
            }
            _ => {}
        }
    }
    pointers
}

/// The branches that leave a loop by what it has read, each with the edge that does. Zeros might never make them.
fn exits_that_follow_data(function: &Function, cfg: &Cfg) -> Result<FxHashMap<Block, usize>> {
    let loops = Loops::new(function, cfg, &Dominators::new(cfg))?;
    let data = Variance::new(function, cfg, |op| op.place().is_some());
    let exit = |&block: &Block| {
        let (terminator, header) = (&function.blocks[block].terminator, loops.innermost(block)?.header);
        let leaving = terminator.edges.iter().position(|edge| !loops.contains(header, edge.target))?;
        (terminator.exit == Exit::Branch && data.varies(terminator.args[0])).then_some((block, leaving))
    };
    Ok(cfg.order.iter().filter_map(exit).collect())
}

fn matrix_transfer(op: Op) -> Option<Transfer> {
    if let Op::Matrix(op) = op { op.transfer() } else { None }
}

/// The offset of a matrix's last line, or of its first if that lies before its object.
fn furthest_line(builder: &mut Builder, first: Value, stride: Value, transfer: Transfer) -> Value {
    let stride = builder.unsigned(stride, Type::I64);
    let span = builder.int_with(IntOp::Mul, stride, (transfer.lines().0 - 1).into());
    let last = builder.int(IntOp::Add, first, span);
    builder.int(IntOp::UMax, first, last)
}

impl Checker<'_, '_, '_> {
    fn add_params(&mut self, block: Block) {
        for (index, param) in self.builder.function.blocks[block].params.clone().into_iter().enumerate() {
            if self.pointers.contains_key(&param) {
                self.pointer_params[block].push(index);
                self.bounds
                    .insert(param, Bounds::of(Bounds::TYPES.map(|ty| self.builder.function.add_param(block, ty))));
            }
        }
    }

    /// A work-item that has faulted takes the edge `exit`.
    fn rewrite(&mut self, block: Block, exit: Option<usize>) {
        self.builder.block = block;
        let insts = std::mem::take(&mut self.builder.function.blocks[block].insts);
        let mut terminator = std::mem::take(&mut self.builder.function.blocks[block].terminator);
        for inst in insts {
            if !(is_checked(self.builder.function, inst) && self.guard(inst)) {
                self.builder.function.blocks[self.builder.block].insts.push(inst);
            }
            for result in self.builder.function.insts[inst].results() {
                if self.pointers.contains_key(&result) {
                    let bounds = self.derive(result);
                    self.bounds.insert(result, bounds);
                }
            }
        }
        for edge in &mut terminator.edges {
            for index in self.pointer_params[edge.target].clone() {
                let bounds = self.bounds_of(edge.args[index]);
                edge.args.extend(bounds.parts());
            }
        }
        if let Some(exit) = exit {
            let has_faulted = self.report.has_faulted(&mut self.builder);
            let forced = self.builder.constant(Type::Bool, (exit == 0).into());
            terminator.args[0] = self.builder.select(has_faulted, forced, terminator.args[0]);
        }
        self.builder.function.blocks[self.builder.block].terminator = terminator;
    }

    fn bounds_of(&mut self, pointer: Value) -> Bounds {
        self.bounds.get(&pointer).copied().unwrap_or_else(|| self.derive(pointer))
    }

    fn derive(&mut self, pointer: Value) -> Bounds {
        match self.builder.function.source(pointer) {
            Some((Op::Offset, &[base, bytes])) if self.pointers.contains_key(&base) => {
                let bounds = self.bounds_of(base);
                Bounds { offset: self.builder.int(IntOp::Add, bounds.offset, bytes), ..bounds }
            }
            Some((Op::Select, &[condition, yes, no])) => {
                let (yes, no) = (self.bounds_of(yes), self.bounds_of(no));
                Bounds::select(&mut self.builder, condition, yes, no)
            }
            _ => (self.scene.evident_bounds(&mut self.builder, self.report, pointer)).unwrap_or_else(|| {
                self.lookup.bounds(&mut self.builder, self.report, pointer, &self.pointers[&pointer])
            }),
        }
    }

    /// The bytes of an access, or of each line of a matrix, and the alignment that a GPU faults without.
    fn shape(&self, inst: Inst) -> (u64, u64) {
        let (function, op) = (&*self.builder.function, self.builder.function.insts[inst].op);
        if let Some(transfer) = matrix_transfer(op) {
            return (transfer.lines().1.into(), transfer.alignment().into());
        }
        let bytes = function.accessed_bytes(inst);
        let stated = if let Op::Load(access) | Op::Store(access) = op { access.align.into() } else { bytes };
        (bytes, stated.min(ALIGNMENT).min(1 << bytes.ilog2()))
    }

    /// Whether the address, and a matrix's stride, have that alignment. `None` if that needs no test.
    fn is_aligned(&mut self, data: &InstData, alignment: u64) -> Option<Value> {
        // To look at the address of a private variable would keep that out of registers.
        self.pointers.get(&data.args[0]).filter(|spaces| !spaces.contains(&Space::Private))?;
        let (parts, builder) = (&data.args[..1 + usize::from(matrix_transfer(data.op).is_some())], &mut self.builder);
        if parts.iter().all(|&part| alignment <= 1 << self.zeros.get(builder.function, part)) {
            return None;
        }
        let words: Values = parts.iter().map(|&part| builder.unsigned(part, Type::I32)).collect();
        let bits = words.into_iter().reduce(|bits, word| builder.int(IntOp::Or, bits, word))?;
        let excess = builder.int_with(IntOp::And, bits, alignment - 1);
        Some(builder.test_with(IntTest::Equal, excess, 0))
    }

    /// Returns whether the access needs a test, and so has been replaced.
    fn guard(&mut self, inst: Inst) -> bool {
        let (data, (bytes, alignment)) = (self.builder.function.insts[inst].clone(), self.shape(inst));
        let Bounds { mut offset, readable, writable, object } = self.bounds_of(data.args[0]);
        let (size, action) = match data.op {
            Op::Load(_) | Op::Atomic(AtomicOp::Load, _) | Op::Matrix(MatrixOp::Load(_)) => {
                (readable, Action::Read { bytes })
            }
            _ => (writable, Action::Write { bytes }),
        };
        let (is_aligned, builder) = (self.is_aligned(&data, alignment), &mut self.builder);
        if let Some(transfer) = matrix_transfer(data.op) {
            offset = furthest_line(builder, offset, data.args[1], transfer);
        }
        let end = || {
            greatest(builder.function, offset, self.scene.descriptor.greatest_local_size(self.scene.machine))
                .saturating_add(bytes)
        };
        if builder
            .function
            .bits(size)
            .is_some_and(|size| size == Bounds::ENDLESS || is_aligned.is_none() && end() <= size)
        {
            return false;
        }
        let too_near_the_end = builder.int_with(IntOp::UMin, size, bytes - 1);
        let starts = builder.int(IntOp::Sub, size, too_near_the_end);
        let is_inside = builder.test(IntTest::ULess, offset, starts);
        let (mut is_sound, mut point) = (is_inside, builder.word(self.report.point(data.site, action)));
        if let Some(is_aligned) = is_aligned {
            let misaligned = builder.word(self.report.point(data.site, Action::Misaligned { alignment }));
            (is_sound, point) =
                (builder.int(IntOp::And, is_inside, is_aligned), builder.select(is_inside, misaligned, point));
        }
        let (ty, count) = (builder.function.result_type(inst), data.results().len());
        let results = builder.if_else(is_sound, |builder, is_sound| {
            if is_sound {
                return builder.effect(data.op, &data.args, ty, count);
            }
            self.report.note(builder, [point, object, offset]);
            Values::from_elem(builder.constant(ty, 0), count)
        });
        data.results().zip(results).for_each(|(result, value)| builder.function.replace(result, value));
        true
    }
}
