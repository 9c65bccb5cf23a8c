//! Which definition a name means: linkage between a program's units, and the libraries behind them.

use std::collections::BTreeMap;
use std::path::Path;
use std::rc::Rc;
use std::sync::Arc;

use rustc_hash::FxHashMap;
use spirv::Op;

use super::reader::{Id, Module};
use super::{imports, libraries};
use crate::abi::MathMode;
use crate::front::Unit;
use crate::front::clang::built_ins::readable_name;
use crate::{Error, Result};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Role {
    /// The program's unit of this index.
    Unit(usize),
    /// The code of a built-in that a unit imports.
    Import(usize),
    BuiltIns,
    Libclc,
}

pub struct Source {
    pub role: Role,
    pub module: Arc<Module>,
    pub math: MathMode,
    pub spec_constants: BTreeMap<u32, u64>,
    pub uniform_work_groups: bool,
}

impl Source {
    fn new(role: Role, module: Arc<Module>, unit: &Unit) -> Rc<Self> {
        Rc::new(Self {
            role,
            module,
            math: unit.math,
            spec_constants: unit.spec_constants.clone(),
            uniform_work_groups: unit.uniform_work_groups,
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

    fn is_shared(&self, name: &str) -> bool {
        self.source.module.exports.get(name).is_some_and(|export| export.shared)
    }

    pub fn name(&self) -> String {
        let module = &self.source.module;
        let name = module.linkage(self.id).map(|(name, _)| name).or_else(|| module.name(self.id));
        name.map_or_else(|| format!("%{}", self.id), |name| readable_name(&name).to_owned())
    }
}

/// The modules of one program. A library is loaded when it is first searched.
pub struct Symbols<'p> {
    pub units: Vec<Rc<Source>>,
    libclc_path: Option<&'p Path>,
    /// The definition that wins for each name that the units export.
    exports: FxHashMap<String, Symbol>,
    imports: Vec<Rc<Source>>,
    /// What each imported function has turned out to be.
    resolved: FxHashMap<(Role, Id), Symbol>,
    built_ins: Option<Rc<Source>>,
    libclc: Option<Rc<Source>>,
}

impl<'p> Symbols<'p> {
    pub fn new(units: &[Unit], libclc_path: Option<&'p Path>) -> Result<Self> {
        let source = |(index, unit): (usize, &Unit)| {
            Ok(Source::new(Role::Unit(index), Arc::new(Module::new(unit.spirv.clone())?), unit))
        };
        let units = units.iter().enumerate().map(source).collect::<Result<Vec<_>>>()?;
        let (exports, resolved) = (exports_of(&units)?, FxHashMap::default());
        Ok(Self { units, libclc_path, exports, imports: Vec::new(), resolved, built_ins: None, libclc: None })
    }

    /// The definition that a module calls when it calls this id.
    pub fn function(&mut self, role: Role, id: Id) -> Result<Symbol> {
        let own = Symbol { source: self.source(role), id };
        let name = match own.source.module.linkage(id) {
            Some((name, true)) => name,
            Some((name, false)) if matches!(role, Role::Unit(_)) && own.is_shared(&name) => name,
            _ => return Ok(own),
        };
        if let Some(found) = self.in_program(&name).or_else(|| self.resolved.get(&own.key()).cloned()) {
            return Ok(found);
        }
        let found = match imports::define(&own.source.module, id, &name)? {
            Some(module) => {
                let options = Unit { math: own.source.math, ..Unit::default() };
                self.imports.push(Source::new(Role::Import(self.imports.len()), Arc::new(module), &options));
                self.imports.last().and_then(|source| Symbol::exported_by(source, &name))
            }
            None => self.in_built_ins(&name),
        };
        let found = found.ok_or_else(|| {
            let name = readable_name(&name);
            Error::Program(format!("the function `{name}` is not defined, and is not a built-in of this device"))
        })?;
        self.resolved.insert(own.key(), found.clone());
        Ok(found)
    }

    /// The definition of a variable that a module declares outside functions.
    pub fn variable(&self, role: Role, id: Id) -> Result<Symbol> {
        let source = self.source(role);
        match (source.module.linkage(id), role) {
            (Some((name, _)), Role::Unit(_)) => self
                .in_program(&name)
                .ok_or_else(|| Error::Program(format!("the variable `{name}` is declared, but not defined"))),
            _ => Ok(Symbol { source, id }),
        }
    }

    pub fn source(&self, role: Role) -> Rc<Source> {
        let source = match role {
            Role::Unit(index) => self.units.get(index),
            Role::Import(index) => self.imports.get(index),
            Role::BuiltIns => self.built_ins.as_ref(),
            Role::Libclc => self.libclc.as_ref(),
        };
        source.expect("a module is loaded before it is translated").clone()
    }

    /// What the program itself exports under this name.
    pub fn in_program(&self, name: &str) -> Option<Symbol> {
        self.exports.get(name).cloned()
    }

    pub fn in_built_ins(&mut self, name: &str) -> Option<Symbol> {
        let load = || Source::new(Role::BuiltIns, libraries::built_ins(), &Unit::default());
        Symbol::exported_by(self.built_ins.get_or_insert_with(load), name)
    }

    pub fn in_libclc(&mut self, name: &str) -> Result<Option<Symbol>> {
        if self.libclc.is_none() {
            self.libclc = Some(Source::new(Role::Libclc, libraries::libclc(self.libclc_path)?, &Unit::default()));
        }
        Ok(self.libclc.as_ref().and_then(|libclc| Symbol::exported_by(libclc, name)))
    }
}

/// A definition that is not shared wins over those that are, and otherwise the first.
fn exports_of(units: &[Rc<Source>]) -> Result<FxHashMap<String, Symbol>> {
    let mut exports = FxHashMap::<String, Symbol>::default();
    for unit in units {
        for (name, export) in &unit.module.exports {
            match exports.get(name) {
                Some(_) if export.shared => {}
                Some(earlier) if !earlier.is_shared(name) => {
                    let is_function = unit.module.definition(export.id)?.is(Op::Function);
                    // Such a module may export its `inline` functions like any others. Each unit then uses its own.
                    if !(is_function && (unit.module.is_from_llvm_spirv || earlier.source.module.is_from_llvm_spirv)) {
                        let (kind, name) = (if is_function { "function" } else { "variable" }, readable_name(name));
                        return Err(Error::Program(format!("the {kind} `{name}` is defined more than once")));
                    }
                }
                _ => drop(exports.insert(name.clone(), Symbol { source: unit.clone(), id: export.id })),
            }
        }
    }
    Ok(exports)
}
