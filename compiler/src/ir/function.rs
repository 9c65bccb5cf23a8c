//! Functions, blocks, instructions and values.

use std::collections::BTreeSet;
use std::ops::Range;

use cranelift_entity::packed_option::PackedOption;
use cranelift_entity::{EntityRef, PrimaryMap, SecondaryMap, entity_impl};
use rustc_hash::FxHashMap;
use smallvec::{SmallVec, smallvec};

use super::{Cast, Input, Op, Type};

macro_rules! entities {
    ($($(#[$doc:meta])* $name:ident $prefix:literal)*) => {$(
        $(#[$doc])*
        #[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
        pub struct $name(u32);
        entity_impl!($name, $prefix);
    )*};
}

entities! {
    Value "v"
    Inst "inst"
    Block "block"
    /// A private variable.
    Slot "slot"
    /// A variable in local memory. These belong to the program, since one kernel may call another.
    LocalVariable "local"
    /// A function of a [`super::Module`].
    Callee "fn"
    /// A place in the source.
    Site "site"
}

pub type Values = SmallVec<[Value; 4]>;

/// What an address that is known at compile time points into.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Base {
    Slot(Slot),
    Local(LocalVariable),
    /// The program's data.
    Data,
}

/// Constants, addresses and undefined values stand in no block, and each exists once.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Def {
    /// The bits, zero-extended.
    Const(u64),
    Address(Base, i64),
    Undef,
    Result(Inst),
    Param(Block),
    /// Replaced by another value. Passes resolve these before they end.
    Alias(Value),
}

#[derive(Clone, Debug)]
pub struct InstData {
    pub op: Op,
    pub args: Values,
    /// Only the program's own accesses and barriers have one, and only where those are to be checked.
    pub site: PackedOption<Site>,
    first_result: u32,
    result_count: u32,
}

impl InstData {
    pub fn results(&self) -> impl ExactSizeIterator<Item = Value> + use<> {
        (self.first_result..self.first_result + self.result_count).map(Value)
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Edge {
    pub target: Block,
    pub args: Values,
}

impl Edge {
    pub fn to(target: Block, args: &[Value]) -> Self {
        Self { target, args: args.into() }
    }
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub enum Exit {
    Jump,
    /// Takes the first edge if the operand is true.
    Branch,
    /// Each case names an edge by index. The first edge is the default.
    Switch(Vec<(u64, usize)>),
    Return,
    #[default]
    Unreachable,
}

#[derive(Clone, Debug, Default)]
pub struct Terminator {
    pub exit: Exit,
    pub args: Values,
    pub edges: SmallVec<[Edge; 2]>,
}

impl Terminator {
    pub fn jump(edge: Edge) -> Self {
        Self { exit: Exit::Jump, args: Values::new(), edges: smallvec![edge] }
    }

    pub fn branch(condition: Value, yes: Edge, no: Edge) -> Self {
        Self { exit: Exit::Branch, args: smallvec![condition], edges: smallvec![yes, no] }
    }

    pub fn returning(args: Values) -> Self {
        Self { exit: Exit::Return, args, edges: SmallVec::new() }
    }

    /// The index of the edge that a branch or switch takes when its operand has these bits.
    pub fn edge_for(&self, bits: u64) -> usize {
        match &self.exit {
            Exit::Switch(cases) => cases.iter().find(|case| case.0 == bits).map_or(0, |case| case.1),
            _ => usize::from(bits == 0),
        }
    }

    /// Turns a branch or switch whose outcome is known into a jump, and returns whether it did.
    pub fn decide(&mut self, function: &Function) -> bool {
        let taken = match (&self.exit, self.args.first().map(|&operand| function.def(operand))) {
            (Exit::Jump | Exit::Return | Exit::Unreachable, _) => return false,
            (_, Some(Def::Const(bits))) => self.edge_for(bits),
            (_, Some(Def::Undef)) => self.edge_for(0),
            _ if self.edges.iter().all(|edge| *edge == self.edges[0]) => 0,
            _ => return false,
        };
        *self = Self::jump(self.edges.swap_remove(taken));
        true
    }

    pub fn operands(&self) -> impl Iterator<Item = Value> {
        self.args.iter().chain(self.edges.iter().flat_map(|edge| &edge.args)).copied()
    }

    pub fn operands_mut(&mut self) -> impl Iterator<Item = &mut Value> {
        self.args.iter_mut().chain(self.edges.iter_mut().flat_map(|edge| &mut edge.args))
    }
}

/// What the source asks for the loop that a block belongs to.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Unroll {
    Fully,
    Never,
    By(u32),
}

#[derive(Clone, Debug, Default)]
pub struct BlockData {
    pub params: Vec<Value>,
    pub insts: Vec<Inst>,
    pub terminator: Terminator,
    pub unroll: Option<Unroll>,
}

#[derive(Clone, Copy, Debug)]
pub struct SlotData {
    pub size: u64,
    pub align: u32,
}

/// What the source asks for the calls of a function.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Inlining {
    Always,
    Never,
}

/// Blocks that the entry does not reach, and instructions in no block, are garbage that nothing looks at.
#[derive(Clone, Debug)]
pub struct Function {
    /// For messages only: it need not be unique.
    pub name: String,
    pub returns: Vec<Type>,
    pub inlining: Option<Inlining>,
    /// False for a kernel, which starts with no address of private or local memory stored anywhere.
    pub is_callee: bool,
    pub blocks: PrimaryMap<Block, BlockData>,
    pub insts: PrimaryMap<Inst, InstData>,
    pub slots: PrimaryMap<Slot, SlotData>,
    /// Of each variable that came with an inlined call, a range that holds those of the calls within that call.
    /// Variables whose ranges are apart never live at once. The function's own have none.
    pub frames: SecondaryMap<Slot, Option<Range<u32>>>,
    pub frame_count: u32,
    values: PrimaryMap<Value, (Type, Def)>,
    placeless: FxHashMap<(Type, Def), Value>,
}

impl Default for Function {
    fn default() -> Self {
        Self {
            name: String::new(),
            returns: Vec::new(),
            inlining: None,
            is_callee: false,
            blocks: [BlockData::default()].into_iter().collect(),
            insts: PrimaryMap::new(),
            slots: PrimaryMap::new(),
            frames: SecondaryMap::new(),
            frame_count: 0,
            values: PrimaryMap::new(),
            placeless: FxHashMap::default(),
        }
    }
}

impl Function {
    /// Its parameters are the function's, and no edge leads to it.
    pub const ENTRY: Block = Block(0);

    pub fn named(name: &str) -> Self {
        Self { name: name.to_owned(), ..Self::default() }
    }

    /// A function for a module, whose body is still to be built, and its parameters.
    pub fn callee(name: &str, params: &[Type], returns: &[Type]) -> (Self, Values) {
        let mut function = Self { returns: returns.to_vec(), is_callee: true, ..Self::named(name) };
        let params = params.iter().map(|&ty| function.add_param(Self::ENTRY, ty)).collect();
        (function, params)
    }

    /// A measure of the memory that the function takes, garbage included.
    pub fn size(&self) -> usize {
        self.values.len().max(self.insts.len()) + self.blocks.len()
    }

    /// A power of two that is known to divide an address within a private variable, or else 1.
    pub fn alignment(&self, address: Value) -> u32 {
        match self.def(address) {
            Def::Address(Base::Slot(slot), offset) => 1 << (self.slots[slot].align | offset as u32).trailing_zeros(),
            _ => 1,
        }
    }

    pub fn ty(&self, value: Value) -> Type {
        self.values[value].0
    }

    pub fn def(&self, value: Value) -> Def {
        self.values[value].1
    }

    pub fn bits(&self, value: Value) -> Option<u64> {
        match self.def(value) {
            Def::Const(bits) => Some(bits),
            _ => None,
        }
    }

    /// The instruction that computes the value.
    pub fn source(&self, value: Value) -> Option<(Op, &[Value])> {
        match self.def(value) {
            Def::Result(inst) => Some((self.insts[inst].op, &self.insts[inst].args)),
            _ => None,
        }
    }

    /// The value whose bits this one has in another type, or else itself.
    pub fn uncast(&self, value: Value) -> Value {
        if let Some((Op::Cast(Cast::Bits), &[inner])) = self.source(value) { inner } else { value }
    }

    /// A constant, an address or an undefined value.
    pub fn placeless(&mut self, ty: Type, def: Def) -> Value {
        *self.placeless.entry((ty, def)).or_insert_with(|| self.values.push((ty, def)))
    }

    pub fn constant(&mut self, ty: Type, bits: u64) -> Value {
        self.placeless(ty, Def::Const(bits & ty.mask()))
    }

    pub fn undef(&mut self, ty: Type) -> Value {
        self.placeless(ty, Def::Undef)
    }

    pub fn address(&mut self, base: Base, offset: i64) -> Value {
        self.placeless(Type::I64, Def::Address(base, offset))
    }

    /// The address of a new private variable.
    pub fn add_slot(&mut self, size: u64, align: u32) -> Value {
        let slot = self.slots.push(SlotData { size, align });
        self.address(Base::Slot(slot), 0)
    }

    pub fn add_block(&mut self) -> Block {
        self.blocks.push(BlockData::default())
    }

    /// Puts a new block on this edge of `from`, which then passes the edge's arguments.
    pub fn split_edge(&mut self, from: Block, index: usize) {
        let between = self.add_block();
        let edge = std::mem::replace(&mut self.blocks[from].terminator.edges[index], Edge::to(between, &[]));
        self.blocks[between].terminator = Terminator::jump(edge);
    }

    pub fn add_param(&mut self, block: Block, ty: Type) -> Value {
        let value = self.values.push((ty, Def::Param(block)));
        self.blocks[block].params.push(value);
        value
    }

    /// Makes the parameter of another block, which must give it up, one of this block.
    pub fn adopt_param(&mut self, block: Block, param: Value) {
        self.values[param].1 = Def::Param(block);
        self.blocks[block].params.push(param);
    }

    /// An instruction that stands in no block yet.
    pub fn add_inst(&mut self, op: Op, args: Values, result_type: Type, result_count: usize) -> Inst {
        self.add_mixed_inst(op, args, std::iter::repeat_n(result_type, result_count))
    }

    /// The same for a call, whose results can differ in type.
    pub fn add_mixed_inst(&mut self, op: Op, args: Values, results: impl ExactSizeIterator<Item = Type>) -> Inst {
        let first_result = self.values.next_key().index() as u32;
        let (site, result_count) = (PackedOption::default(), results.len() as u32);
        let inst = self.insts.push(InstData { op, args, site, first_result, result_count });
        results.for_each(|ty| _ = self.values.push((ty, Def::Result(inst))));
        inst
    }

    pub fn types(&self, values: impl IntoIterator<Item = Value>) -> Vec<Type> {
        values.into_iter().map(|value| self.ty(value)).collect()
    }

    pub fn param_types(&self) -> Vec<Type> {
        self.types(self.blocks[Self::ENTRY].params.iter().copied())
    }

    /// The type of an instruction's first result, which is meaningless when it has none.
    pub fn result_type(&self, inst: Inst) -> Type {
        self.insts[inst].results().next().map_or(Type::Bool, |result| self.ty(result))
    }

    /// The type and number of the scalars that a load, store or atomic moves.
    pub fn accessed(&self, inst: Inst) -> (Type, usize) {
        let data = &self.insts[inst];
        match (data.results().next(), data.op) {
            (Some(result), _) => (self.ty(result), data.results().len()),
            (None, Op::Store(_)) => (self.ty(data.args[1]), data.args.len() - 1),
            (None, Op::Matrix(_)) => (self.ty(data.args[2]), data.args.len() - 2),
            (None, _) => (self.ty(data.args[3]), 1),
        }
    }

    pub fn accessed_bytes(&self, inst: Inst) -> u64 {
        let (ty, count) = self.accessed(inst);
        u64::from(ty.bytes()) * count as u64
    }

    pub fn replace(&mut self, value: Value, by: Value) {
        let by = self.resolve(by);
        if by != value {
            self.placeless.remove(&self.values[value]);
            self.values[value].1 = Def::Alias(by);
        }
    }

    /// Changes the type of every value. The instructions must be made to fit afterwards.
    pub fn retype(&mut self, new_type: impl Fn(Type) -> Type) {
        self.returns.iter_mut().for_each(|ty| *ty = new_type(*ty));
        for value in self.values.keys() {
            match self.values[value] {
                (ty, def @ (Def::Const(_) | Def::Undef)) => {
                    let replacement = self.placeless(new_type(ty), def);
                    self.replace(value, replacement);
                }
                (ty, _) => self.values[value].0 = new_type(ty),
            }
        }
    }

    pub fn resolve(&self, mut value: Value) -> Value {
        while let Def::Alias(next) = self.def(value) {
            value = next;
        }
        value
    }

    /// Rewrites every operand in the block.
    pub fn map_operands(&mut self, block: Block, mut map: impl FnMut(&mut Self, Value) -> Value) {
        for index in 0..self.blocks[block].insts.len() {
            let inst = self.blocks[block].insts[index];
            for position in 0..self.insts[inst].args.len() {
                self.insts[inst].args[position] = map(self, self.insts[inst].args[position]);
            }
        }
        let mut terminator = std::mem::take(&mut self.blocks[block].terminator);
        for operand in terminator.operands_mut() {
            *operand = map(self, *operand);
        }
        self.blocks[block].terminator = terminator;
    }

    pub fn resolve_aliases(&mut self) {
        for block in self.blocks.keys() {
            self.map_operands(block, |function, value| function.resolve(value));
        }
    }

    pub fn operands(&self, block: Block) -> impl Iterator<Item = Value> {
        let data = &self.blocks[block];
        data.insts.iter().flat_map(|&inst| self.insts[inst].args.iter().copied()).chain(data.terminator.operands())
    }

    /// The block's parameters and its instructions' results.
    pub fn definitions(&self, block: Block) -> impl Iterator<Item = Value> {
        let data = &self.blocks[block];
        data.params.iter().copied().chain(data.insts.iter().flat_map(|&inst| self.insts[inst].results()))
    }

    pub fn has_barrier(&self, block: Block) -> bool {
        self.blocks[block].insts.iter().any(|&inst| self.insts[inst].op == Op::Barrier)
    }

    /// Whether the instruction depends on how work-items form sub-groups.
    pub fn concerns_sub_groups(&self, inst: Inst) -> bool {
        match self.insts[inst].op {
            Op::SubGroup(_) | Op::Matrix(_) | Op::Input(Input::SubGroupLane | Input::SubGroupSize) => true,
            Op::Barrier => self.bits(self.insts[inst].args[0]) == Some(spirv::Scope::Subgroup as u64),
            _ => false,
        }
    }

    pub fn successors(&self, block: Block) -> impl DoubleEndedIterator<Item = Block> {
        self.blocks[block].terminator.edges.iter().map(|edge| edge.target)
    }

    /// The instructions of all blocks. Unreachable blocks are empty after a clean-up.
    pub fn placed_insts(&self) -> impl Iterator<Item = Inst> {
        self.blocks.values().flat_map(|block| block.insts.iter().copied())
    }

    /// The functions that it calls directly, once for each call.
    pub fn callees(&self) -> impl Iterator<Item = Callee> {
        self.placed_insts().filter_map(|inst| match self.insts[inst].op {
            Op::Call(callee) => Some(callee),
            _ => None,
        })
    }

    /// What the addresses that are in use point into, with repetitions.
    pub fn bases(&self) -> impl Iterator<Item = Base> {
        self.blocks.keys().flat_map(|block| self.operands(block)).filter_map(|value| match self.def(value) {
            Def::Address(base, _) => Some(base),
            _ => None,
        })
    }

    /// The private variables that are in use, in order.
    pub fn used_slots(&self) -> BTreeSet<Slot> {
        self.bases().filter_map(|base| if let Base::Slot(slot) = base { Some(slot) } else { None }).collect()
    }

    /// Replaces each address for which `by`, given its base and offset, has a value.
    pub fn replace_addresses(&mut self, mut by: impl FnMut(&mut Self, Base, u64) -> Option<Value>) {
        for value in self.values.keys() {
            if let Def::Address(base, offset) = self.def(value)
                && let Some(replacement) = by(self, base, offset as u64)
            {
                self.replace(value, replacement);
            }
        }
    }

    /// The address at the start of a chain of offsets.
    pub fn address_root(&self, mut address: Value) -> Value {
        while let Some((Op::Offset, &[base, _])) = self.source(address) {
            address = self.resolve(base);
        }
        address
    }
}
