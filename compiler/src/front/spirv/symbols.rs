//! Which definition a name means: linkage between a program's units, and the libraries behind them.

use std::collections::BTreeMap;
use std::path::Path;
use std::rc::Rc;
use std::sync::Arc;

use rustc_hash::FxHashMap;

use super::libraries;
use super::reader::{Id, Module};
use crate::abi::MathMode;
use crate::front::Unit;
use crate::{Error, Result};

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
    built_ins: Option<Rc<Source>>,
    libclc: Option<Rc<Source>>,
}

impl<'p> Symbols<'p> {
    pub fn new(units: &[Unit], libclc_path: Option<&'p Path>) -> Result<Self> {
        let source = |(index, unit): (usize, &Unit)| {
            Ok(Source::new(Role::Unit(index), Arc::new(Module::new(unit.spirv.clone())?), unit))
        };
        let units = units.iter().enumerate().map(source).collect::<Result<_>>()?;
        let symbols = Self { units, libclc_path, built_ins: None, libclc: None };
        symbols.check_variables_are_unique()?;
        Ok(symbols)
    }

    /// The definition that a module calls when it calls this id.
    pub fn function(&mut self, role: Role, id: Id) -> Result<Symbol> {
        let source = self.source(role);
        let Some((name, true)) = source.module.linkage(id) else { return Ok(Symbol { source, id }) };
        // The front end leaves the built-ins that it does not know as calls.
        self.in_program(&name).or_else(|| self.in_built_ins(&name)).ok_or_else(|| {
            let name = readable_name(&name);
            Error::Program(format!("the function `{name}` is not defined, and is not a built-in of this device"))
        })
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

    pub fn source(&self, role: Role) -> Rc<Source> {
        let source = match role {
            Role::Unit(index) => self.units.get(index),
            Role::BuiltIns => self.built_ins.as_ref(),
            Role::Libclc => self.libclc.as_ref(),
        };
        source.expect("a module is loaded before it is translated").clone()
    }

    /// What the program itself exports under this name.
    pub fn in_program(&self, name: &str) -> Option<Symbol> {
        self.units.iter().find_map(|unit| Symbol::exported_by(unit, name))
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

/// The plain name within a mangled one.
pub fn readable_name(name: &str) -> &str {
    let unmangled = || {
        let rest = name.strip_prefix("_Z")?;
        let (length, rest) = rest.split_at(rest.find(|letter: char| !letter.is_ascii_digit())?);
        rest.get(..length.parse().ok()?)
    };
    unmangled().unwrap_or(name)
}
