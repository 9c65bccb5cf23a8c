//! The modules of one program, and what has been translated of them so far.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::path::Path;
use std::rc::Rc;
use std::sync::Arc;

use cranelift_entity::PrimaryMap;
use rustc_hash::FxHashMap;

use super::Translator;
use super::forecast::FIRST_FORECAST;
use super::types::Ty;
use crate::data_image::DataImage;
use crate::descriptor::PrintfCall;
use crate::ir::{Def, Function, LocalVariable, SlotData, verify};
use crate::reader::{Id, Module, invalid};
use crate::{Error, MathMode, Result, Target, Unit, libraries, passes};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Role {
    /// The program's unit of this index.
    Unit(usize),
    BuiltIns,
    Libclc,
}

pub struct Source {
    pub role: Role,
    pub module: Arc<Module>,
    pub math: MathMode,
    pub spec_constants: BTreeMap<u32, u64>,
    pub uniform_work_groups: bool,
    pub types: RefCell<FxHashMap<Id, Rc<Ty>>>,
}

impl Source {
    fn new(role: Role, module: Arc<Module>, unit: &Unit) -> Rc<Self> {
        Rc::new(Self {
            role,
            module,
            math: unit.math,
            spec_constants: unit.spec_constants.clone(),
            uniform_work_groups: unit.uniform_work_groups,
            types: RefCell::default(),
        })
    }
}

/// A function or a variable, in the module that defines it.
#[derive(Clone)]
pub struct Symbol {
    pub source: Rc<Source>,
    pub id: Id,
}

impl Symbol {
    pub fn key(&self) -> (Role, Id) {
        (self.source.role, self.id)
    }

    fn exported_by(source: &Rc<Source>, name: &str) -> Option<Self> {
        source.module.exports.get(name).map(|export| Self { source: source.clone(), id: export.id })
    }

    pub fn name(&self) -> String {
        let module = &self.source.module;
        let name = module.linkage(self.id).map(|(name, _)| name).or_else(|| module.name(self.id));
        name.map_or_else(|| format!("%{}", self.id), |name| readable_name(&name).to_owned())
    }
}

pub struct Linker<'p> {
    pub data: DataImage,
    pub locals: PrimaryMap<LocalVariable, SlotData>,
    pub printf_calls: Vec<PrintfCall>,
    pub(super) target: &'p Target,
    pub(super) units: Vec<Rc<Source>>,
    pub(super) variables: FxHashMap<(Role, Id), Def>,
    /// Variables that have their place in `data`, but not yet their contents.
    pub(super) uninitialised: Vec<(Symbol, u64)>,
    /// The local variable through which work-group collectives pass their values.
    pub(super) collective_slots: Option<LocalVariable>,
    pub(super) depth: u32,
    /// A measure of the work done so far.
    pub(super) spent: usize,
    pub(super) next_forecast: usize,
    libclc_path: Option<&'p Path>,
    built_ins: Option<Rc<Source>>,
    libclc: Option<Rc<Source>>,
    /// `None` while a function is being translated.
    functions: FxHashMap<(Role, Id), Option<Rc<Function>>>,
}

impl<'p> Linker<'p> {
    pub fn new(units: &[Unit], target: &'p Target, libclc_path: Option<&'p Path>) -> Result<Self> {
        let source = |(index, unit): (usize, &Unit)| {
            Ok(Source::new(Role::Unit(index), Arc::new(Module::new(unit.spirv.clone())?), unit))
        };
        let linker = Self {
            data: DataImage::default(),
            locals: PrimaryMap::new(),
            printf_calls: Vec::new(),
            target,
            units: units.iter().enumerate().map(source).collect::<Result<_>>()?,
            variables: FxHashMap::default(),
            uninitialised: Vec::new(),
            collective_slots: None,
            depth: 0,
            spent: 0,
            next_forecast: FIRST_FORECAST,
            libclc_path,
            built_ins: None,
            libclc: None,
            functions: FxHashMap::default(),
        };
        linker.check_variables_are_unique()?;
        Ok(linker)
    }

    /// Functions may be defined twice, since the front end exports `inline` ones. Each unit then uses its own.
    fn check_variables_are_unique(&self) -> Result<()> {
        let mut seen = FxHashMap::default();
        for module in self.units.iter().map(|unit| &unit.module) {
            for (name, _) in module.variables.iter().filter_map(|&id| module.linkage(id)).filter(|linkage| !linkage.1) {
                let shared = module.exports.get(&name).is_some_and(|export| export.shared);
                if seen.insert(name.clone(), shared).is_some_and(|other_shared| !(shared || other_shared)) {
                    return Err(Error::Program(format!("the variable `{name}` is defined more than once")));
                }
            }
        }
        Ok(())
    }

    pub(super) fn source(&self, role: Role) -> Rc<Source> {
        let source = match role {
            Role::Unit(index) => self.units.get(index),
            Role::BuiltIns => self.built_ins.as_ref(),
            Role::Libclc => self.libclc.as_ref(),
        };
        source.expect("a module is loaded before it is translated").clone()
    }

    /// What the program itself exports under this name.
    pub(super) fn in_program(&self, name: &str) -> Option<Symbol> {
        self.units.iter().find_map(|unit| Symbol::exported_by(unit, name))
    }

    pub(super) fn in_built_ins(&mut self, name: &str) -> Option<Symbol> {
        let load = || Source::new(Role::BuiltIns, libraries::built_ins(), &Unit::default());
        Symbol::exported_by(self.built_ins.get_or_insert_with(load), name)
    }

    pub(super) fn in_libclc(&mut self, name: &str) -> Result<Option<Symbol>> {
        if self.libclc.is_none() {
            self.libclc = Some(Source::new(Role::Libclc, libraries::libclc(self.libclc_path)?, &Unit::default()));
        }
        Ok(self.libclc.as_ref().and_then(|libclc| Symbol::exported_by(libclc, name)))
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
        Translator::new(self, &symbol.source, &mut function).function_body(symbol.id)?;
        verify::verify(&function).map_err(|reason| invalid(format!("in `{}`, {reason}", symbol.name())))?;
        self.initialise_variables()?;
        self.spent += function.size();
        passes::clean_up(&mut function, &self.data);
        let function = Rc::new(passes::compacted(&function));
        self.functions.insert(symbol.key(), Some(function.clone()));
        self.forecast_growth()?;
        Ok(function)
    }

    pub(super) fn translated_size(&self, symbol: &Symbol) -> Option<u64> {
        Some(self.functions.get(&symbol.key())?.as_ref()?.size() as u64)
    }

    /// Gives each variable in the global address space its place, used or not: the host can ask for it.
    pub fn place_global_variables(&mut self) -> Result<()> {
        for unit in self.units.clone() {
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

    fn initialise_variables(&mut self) -> Result<()> {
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

/// The plain name within a mangled one.
pub fn readable_name(name: &str) -> &str {
    let unmangled = || {
        let rest = name.strip_prefix("_Z")?;
        let (length, rest) = rest.split_at(rest.find(|letter: char| !letter.is_ascii_digit())?);
        rest.get(..length.parse().ok()?)
    };
    unmangled().unwrap_or(name)
}
