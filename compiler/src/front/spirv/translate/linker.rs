//! What has been translated of a program so far.

use std::collections::{BTreeSet, VecDeque};
use std::path::Path;
use std::rc::Rc;

use cranelift_entity::PrimaryMap;
use rustc_hash::{FxHashMap, FxHashSet};

use super::enqueue::Block;
use super::types::Ty;
use super::{TranslatedKernel, Translator, source_map};
use crate::abi::Machine;
use crate::abi::descriptor::PrintfCall;
use crate::front::Unit;
use crate::front::spirv::reader::{Id, invalid};
use crate::front::spirv::symbols::{Role, Symbol, Symbols};
use crate::ir::{
    Assembly, Callee, DataImage, Def, Function, Implicit, LocalVariable, Module, Op, SlotData, SourceMap, Type, verify,
};
use crate::{Error, Result};

/// A program in the IR.
pub struct Linked {
    pub module: Module,
    pub kernels: Vec<TranslatedKernel>,
    pub printf_calls: Vec<PrintfCall>,
}

/// `libclc` overrides the search for the math library.
pub fn link(units: &[Unit], target: &Machine, libclc: Option<&Path>) -> Result<Linked> {
    let mut linker = Linker::new(units, target, libclc)?;
    linker.place_global_variables()?;
    let mut kernels = linker.kernels()?;
    linker.translate_callees()?;
    linker.add_blocks(&mut kernels)?;
    let Linker { functions, addressed, undefined, locals, data, assemblies, source_map, printf_calls, .. } = linker;
    let module = Module { functions, addressed, undefined, locals, data, assemblies, source_map };
    for function in module.functions.values().chain(kernels.iter().map(|kernel| &kernel.function)) {
        verify::calls_match(function, &module).map_err(invalid)?;
    }
    Ok(Linked { module, kernels, printf_calls })
}

pub struct Linker<'p> {
    pub data: DataImage,
    pub locals: PrimaryMap<LocalVariable, SlotData>,
    pub printf_calls: Vec<PrintfCall>,
    pub(super) assemblies: Vec<Assembly>,
    pub(super) source_map: Option<SourceMap>,
    pub(super) target: &'p Machine,
    pub(super) symbols: Symbols<'p>,
    pub(super) types: FxHashMap<(Role, Id), Rc<Ty>>,
    pub(super) variables: FxHashMap<(Role, Id), Def>,
    /// Variables that have their place in `data`, but not yet their contents.
    pub(super) uninitialised: Vec<(Symbol, u64)>,
    /// The local variable through which work-group collectives pass their values.
    pub(super) collective_slots: Option<LocalVariable>,
    /// By their numbers.
    pub(super) blocks: Vec<Block>,
    pub(super) block_numbers: FxHashMap<((Role, Id), u64), u32>,
    pub(super) depth: u32,
    /// A measure of the work done so far.
    pub(super) spent: usize,
    pub(super) addressed: BTreeSet<Callee>,
    functions: PrimaryMap<Callee, Function>,
    undefined: FxHashMap<Callee, Error>,
    callees: FxHashMap<(Role, Id), Callee>,
    /// Functions that have their number, but not yet their body.
    untranslated: VecDeque<(Symbol, Callee)>,
}

impl<'p> Linker<'p> {
    fn new(units: &[Unit], target: &'p Machine, libclc_path: Option<&'p Path>) -> Result<Self> {
        let mut locals = PrimaryMap::new();
        Ok(Self {
            data: DataImage::default(),
            source_map: target.checks.then(|| source_map::start(&mut locals)),
            locals,
            printf_calls: Vec::new(),
            assemblies: Vec::new(),
            target,
            symbols: Symbols::new(units, libclc_path)?,
            types: FxHashMap::default(),
            variables: FxHashMap::default(),
            uninitialised: Vec::new(),
            collective_slots: None,
            blocks: Vec::new(),
            block_numbers: FxHashMap::default(),
            depth: 0,
            spent: 0,
            addressed: BTreeSet::new(),
            functions: PrimaryMap::new(),
            undefined: FxHashMap::default(),
            callees: FxHashMap::default(),
            untranslated: VecDeque::new(),
        })
    }

    pub(super) fn callee(&mut self, symbol: &Symbol) -> Callee {
        *self.callees.entry(symbol.key()).or_insert_with(|| {
            let callee = self.functions.push(Function::default());
            self.untranslated.push_back((symbol.clone(), callee));
            callee
        })
    }

    /// A stand-in for a function that has no definition, which is an error only if a call of it survives folding.
    pub(super) fn undefined_callee(&mut self, error: Error, params: &[Type], returns: &[Type]) -> Callee {
        let callee = self.functions.push(Function::callee("undefined", params, returns).0);
        self.undefined.insert(callee, error);
        callee
    }

    /// Adds a kernel for each block that a kernel can name, and those may name further ones. Kernels whose images differ
    /// get a copy each.
    fn add_blocks(&mut self, kernels: &mut Vec<TranslatedKernel>) -> Result<()> {
        let (mut made, mut next) = (FxHashSet::default(), 0);
        while let Some(kernel) = kernels.get(next).filter(|_| !self.blocks.is_empty()) {
            let images = kernel.descriptor.images();
            for number in self.blocks_named_by(&kernel.function) {
                if made.insert((number, images.clone())) {
                    kernels.push(self.kernel_of_block(number, &images)?);
                    self.translate_callees()?;
                }
            }
            next += 1;
        }
        Ok(())
    }

    fn blocks_named_by(&self, kernel: &Function) -> BTreeSet<u32> {
        let (mut numbers, mut seen, mut pending) = (BTreeSet::new(), FxHashSet::default(), vec![kernel]);
        while let Some(function) = pending.pop() {
            for op in function.placed_insts().map(|inst| function.insts[inst].op) {
                let mut reach = |callee: Callee| pending.extend(seen.insert(callee).then(|| &self.functions[callee]));
                match op {
                    Op::Implicit(Implicit::BlockGroupSize(number)) => _ = numbers.insert(number),
                    Op::Call(callee) => reach(callee),
                    Op::CallIndirect => self.addressed.iter().copied().for_each(reach),
                    _ => {}
                }
            }
        }
        numbers
    }

    /// Functions name variables, and the initialisers of those can name functions.
    fn translate_callees(&mut self) -> Result<()> {
        self.initialise_variables()?;
        while let Some((symbol, callee)) = self.untranslated.pop_front() {
            let (mut function, _) = Function::callee(&symbol.name(), &[], &[]);
            Translator::new(self, &symbol.source, &mut function).function_body(symbol.id)?;
            verify::verify(&function).map_err(|reason| invalid(format!("in `{}`, {reason}", function.name)))?;
            self.spent += function.size();
            self.functions[callee] = function;
            self.initialise_variables()?;
        }
        Ok(())
    }

    /// Gives each variable in the global address space its place, used or not: the host can ask for it.
    fn place_global_variables(&mut self) -> Result<()> {
        for unit in self.symbols.units.clone() {
            let mut scratch = Function::default();
            let mut translator = Translator::new(self, &unit, &mut scratch);
            for &id in &unit.module.variables {
                let variable = unit.module.definition(id)?;
                let is_imported = unit.module.linkage(id).is_some_and(|(_, imported)| imported);
                if variable.word(2)? == spirv::StorageClass::CrossWorkgroup as u32 && !is_imported {
                    translator.operand(id)?;
                }
            }
        }
        self.initialise_variables()
    }

    pub(super) fn initialise_variables(&mut self) -> Result<()> {
        while let Some((symbol, offset)) = self.uninitialised.pop() {
            let variable = symbol.source.module.definition(symbol.id)?;
            if let Some(initialiser) = variable.initialiser() {
                let mut scratch = Function::default();
                Translator::new(self, &symbol.source, &mut scratch).initialise(offset, initialiser)?;
            }
        }
        Ok(())
    }
}
