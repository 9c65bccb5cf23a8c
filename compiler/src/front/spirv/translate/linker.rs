//! What has been translated of a program so far.

use std::path::Path;
use std::rc::Rc;

use cranelift_entity::PrimaryMap;
use rustc_hash::FxHashMap;

use super::forecast::FIRST_FORECAST;
use super::types::Ty;
use super::{TranslatedKernel, Translator};
use crate::abi::Machine;
use crate::abi::descriptor::PrintfCall;
use crate::front::Unit;
use crate::front::spirv::reader::{Id, invalid};
use crate::front::spirv::symbols::{Role, Symbol, Symbols};
use crate::ir::{Assembly, DataImage, Def, Function, LocalVariable, Module, SlotData, verify};
use crate::opt::{Plan, Runner};
use crate::{Error, Result, opt};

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
    let kernels = linker.kernels()?;
    let module =
        Module { data: linker.data, locals: linker.locals, assemblies: linker.assemblies, ..Module::default() };
    Ok(Linked { module, kernels, printf_calls: linker.printf_calls })
}

pub struct Linker<'p> {
    pub data: DataImage,
    pub locals: PrimaryMap<LocalVariable, SlotData>,
    pub printf_calls: Vec<PrintfCall>,
    pub(super) assemblies: Vec<Assembly>,
    pub(super) target: &'p Machine,
    pub(super) symbols: Symbols<'p>,
    pub(super) types: FxHashMap<(Role, Id), Rc<Ty>>,
    pub(super) variables: FxHashMap<(Role, Id), Def>,
    /// Variables that have their place in `data`, but not yet their contents.
    pub(super) uninitialised: Vec<(Symbol, u64)>,
    /// The local variable through which work-group collectives pass their values.
    pub(super) collective_slots: Option<LocalVariable>,
    pub(super) depth: u32,
    /// A measure of the work done so far.
    pub(super) spent: usize,
    pub(super) next_forecast: usize,
    /// `None` while a function is being translated.
    functions: FxHashMap<(Role, Id), Option<Rc<Function>>>,
}

impl<'p> Linker<'p> {
    fn new(units: &[Unit], target: &'p Machine, libclc_path: Option<&'p Path>) -> Result<Self> {
        Ok(Self {
            data: DataImage::default(),
            locals: PrimaryMap::new(),
            printf_calls: Vec::new(),
            assemblies: Vec::new(),
            target,
            symbols: Symbols::new(units, libclc_path)?,
            types: FxHashMap::default(),
            variables: FxHashMap::default(),
            uninitialised: Vec::new(),
            collective_slots: None,
            depth: 0,
            spent: 0,
            next_forecast: FIRST_FORECAST,
            functions: FxHashMap::default(),
        })
    }

    /// The function, with its own calls inlined and cleaned up.
    pub(super) fn function(&mut self, symbol: &Symbol) -> Result<Rc<Function>> {
        match self.functions.get(&symbol.key()) {
            Some(Some(function)) => return Ok(function.clone()),
            Some(None) => {
                return Err(Error::Program(format!("`{}` is recursive, which OpenCL does not allow", symbol.name())));
            }
            None => self.functions.insert(symbol.key(), None),
        };
        let mut function = Function::default();
        function.name = symbol.name();
        Translator::new(self, &symbol.source, &mut function).function_body(symbol.id)?;
        verify::verify(&function).map_err(|reason| invalid(format!("in `{}`, {reason}", symbol.name())))?;
        self.initialise_variables()?;
        self.spent += function.size();
        opt::clean_up(&mut function, &Runner::new(&Plan::default(), &self.data))?;
        let function = Rc::new(opt::compacted(&function));
        self.functions.insert(symbol.key(), Some(function.clone()));
        self.forecast_growth()?;
        Ok(function)
    }

    pub(super) fn translated_size(&self, symbol: &Symbol) -> Option<u64> {
        Some(self.functions.get(&symbol.key())?.as_ref()?.size() as u64)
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
