//! The variables and functions of a module, and the names by which other units know them.

use std::rc::Rc;

use rustc_hash::{FxHashMap, FxHashSet};
use spirv::{Capability, Decoration, FunctionControl, FunctionParameterAttribute, LinkageType, Op, StorageClass};

use super::super::bitcode::{self, Attributes, Function, Kind, Linkage, Operation, TypeIndex, ValueIndex};
use super::super::built_ins::{BLOCK_MARK, BlockCall, BuiltIn, readable_name};
use super::super::writer::{Id, Section, Type, Value};
use super::types::storage_class;
use super::{Translator, unsupported};
use crate::{Result, limits};

/// From clang 21 on, a kernel only calls a function of this prefix, which has its code.
const KERNEL_CODE_PREFIX: &str = "__clang_ocl_kern_imp_";
/// LLVM's own variables and functions.
pub const LLVM_PREFIX: &str = "llvm.";

#[derive(Clone)]
pub enum Callee {
    BuiltIn(Rc<BuiltIn>),
    OnBlock(BlockCall),
    Intrinsic,
    Function(Id),
    /// Not called so far.
    Import,
}

pub struct Definition<'m> {
    pub id: Id,
    /// Gives the name and the linkage.
    pub declared: &'m Function,
    pub code: &'m Function,
}

impl<'m> Translator<'m> {
    pub(super) fn declare_functions(&mut self) -> Vec<Definition<'m>> {
        let functions = &self.module.functions;
        let callee = |function: &Function| match function.is_defined {
            true => Callee::Function(self.out.id()),
            false if function.name.starts_with(LLVM_PREFIX) => Callee::Intrinsic,
            false => (BuiltIn::find(&function.name).map(|found| Callee::BuiltIn(Rc::new(found))))
                .or_else(|| BlockCall::find(&function.name).map(Callee::OnBlock))
                .unwrap_or(Callee::Import),
        };
        self.functions = functions.iter().map(callee).collect();
        let defined = || functions.iter().enumerate().filter(|(_, function)| function.is_defined);
        let kernels: FxHashMap<_, _> =
            defined().filter(|(_, each)| each.is_kernel).map(|(index, each)| (each.name.as_str(), index)).collect();
        let mut codes: Vec<_> = functions.iter().map(Some).collect();
        for (index, code) in defined() {
            if let Some(&kernel) = code.name.strip_prefix(KERNEL_CODE_PREFIX).and_then(|name| kernels.get(name))
                && functions[kernel].ty == code.ty
            {
                (codes[kernel], codes[index]) = (Some(code), None);
                self.functions[index] = self.functions[kernel].clone();
            }
        }
        let definition = |(index, declared): (usize, _)| match self.functions[index] {
            Callee::Function(id) => Some(Definition { id, declared, code: codes[index]? }),
            _ => None,
        };
        defined().filter_map(definition).collect()
    }

    /// The types of the result and the parameters.
    pub(super) fn signature(&mut self, ty: TypeIndex, attributes: &Attributes) -> Result<Vec<Id>> {
        let (result, parameters) = self.module.signature(ty)?;
        let mut types = vec![self.ty(result)?];
        for (index, &parameter) in parameters.iter().enumerate() {
            let (ty, attributes) = (self.ty(parameter)?, attributes.parameter(index));
            let pointee = attributes.by_value.or(attributes.returns).map(|pointee| self.ty(pointee)).transpose()?;
            types.push(self.out.class(ty).zip(pointee).map_or(ty, |(class, pointee)| self.out.pointer(class, pointee)));
        }
        Ok(types)
    }

    /// Writes the head of a function, and returns the type of its result and its parameters.
    pub(super) fn head(&mut self, section: Section, id: Id, function: &Function) -> Result<(Id, Vec<Value>)> {
        use FunctionParameterAttribute::*;
        let control = match function.attributes.inlining() {
            Some(true) => FunctionControl::INLINE,
            Some(false) => FunctionControl::DONT_INLINE,
            None => FunctionControl::NONE,
        };
        let types = self.signature(function.ty, &function.attributes)?;
        let parameters = self.out.function(section, id, control, &types);
        for (index, parameter) in parameters.iter().enumerate() {
            let has = function.attributes.parameter(index);
            let attributes = [
                (has.by_value.is_some(), ByVal),
                (has.returns.is_some(), Sret),
                (has.no_alias, NoAlias),
                (has.sign_extended, Sext),
                (has.zero_extended, Zext),
            ];
            for (_, attribute) in attributes.into_iter().filter(|&(holds, _)| holds) {
                self.out.decorate(parameter.id, Decoration::FuncParamAttr, &[attribute as u32]);
            }
            if let Some(alignment) = has.alignment {
                self.out.decorate(parameter.id, Decoration::Alignment, &[alignment]);
            }
        }
        Ok((types[0], parameters))
    }

    /// Defines a function that only calls this one, and returns its parameters.
    pub(super) fn forward(&mut self, id: Id, index: usize) -> Result<Vec<Value>> {
        let callee = self.function_id(index)?;
        let (result, parameters) = self.head(Section::Functions, id, &self.module.functions[index])?;
        let operands: Vec<_> = [callee].into_iter().chain(parameters.iter().map(|parameter| parameter.id)).collect();
        let result = self.out.op(Op::FunctionCall, result, &operands);
        self.out.end_function_with(result);
        self.note_uses(id);
        Ok(parameters)
    }

    pub(super) fn export(&mut self, id: Id, name: &str, linkage: Linkage) {
        self.out.name(id, name);
        match linkage {
            Linkage::External => self.out.link(id, name, LinkageType::Export),
            Linkage::Weak => self.out.link(id, name, LinkageType::LinkOnceODR),
            Linkage::Internal => {}
        }
    }

    pub(super) fn function_id(&mut self, index: usize) -> Result<Id> {
        let function = &self.module.functions[index];
        let id = match self.functions[index] {
            Callee::Function(id) => id,
            Callee::Import => {
                let id = self.out.id();
                self.head(Section::Imports, id, function)?;
                self.out.link(id, function.name.trim_start_matches(KERNEL_CODE_PREFIX), LinkageType::Import);
                self.functions[index] = Callee::Function(id);
                id
            }
            _ => return Err(unsupported(format!("a pointer to the built-in `{}`", readable_name(&function.name)))),
        };
        self.out.used.push(id);
        Ok(id)
    }

    /// Whether clang has made the function of a block, which takes its literal first.
    pub(super) fn is_of_block(&self, function: &Function) -> bool {
        let first = || self.module.ty(*self.module.signature(function.ty).ok()?.1.first()?).ok();
        function.name.contains(BLOCK_MARK) && first() == Some(&bitcode::Type::Pointer(4))
    }

    pub(super) fn function_pointer(&mut self, index: usize) -> Result<Value> {
        if self.is_of_block(&self.module.functions[index]) {
            // A literal holds its function's address, but clang calls every block directly.
            let ty = self.out.byte_pointer(StorageClass::Function);
            return Ok(self.out.null(ty));
        }
        let (id, function) = (self.function_id(index)?, &self.module.functions[index]);
        let ty = Type::Function(self.signature(function.ty, &function.attributes)?);
        let ty = self.out.ty(ty);
        let ty = self.out.pointer(StorageClass::Function, ty);
        self.out.require(Capability::FunctionPointersINTEL);
        Ok(self.out.define(Op::ConstantFunctionPointerINTEL, ty, &[id]))
    }

    /// The value behind any aliases and casts of a pointer.
    pub(super) fn resolve(&self, mut index: ValueIndex) -> Option<&'m bitcode::Value> {
        for _ in 0..limits::NESTING.most {
            index = match self.module.value(self.body, index)? {
                bitcode::Value::Alias(target) => *target,
                bitcode::Value::Expression(Operation {
                    kind: Kind::Cast(bitcode::Cast::Bits | bitcode::Cast::AddressSpace, _),
                    operands,
                }) => operands[0],
                value => return Some(value),
            };
        }
        None
    }

    /// An alias of a variable serves only its own unit, as SPIR-V gives a variable one name.
    pub(super) fn define_aliases(&mut self) -> Result<()> {
        for alias in self.module.aliases.iter().filter(|alias| alias.linkage != Linkage::Internal) {
            if let Some(&bitcode::Value::Function(index)) = self.resolve(alias.target) {
                let id = self.out.id();
                self.forward(id, index)?;
                self.export(id, &alias.name, alias.linkage);
            }
        }
        Ok(())
    }

    pub(super) fn variable(&mut self, index: usize) -> Result<Value> {
        let name = &self.module.variables[index].name;
        let variable =
            self.variables[index].ok_or_else(|| unsupported(format!("`{name}`, a static private variable,")))?;
        self.out.used.push(variable.id);
        Ok(variable)
    }

    pub(super) fn define_variables(&mut self) -> Result<()> {
        for (index, variable) in self.module.variables.iter().enumerate() {
            if variable.space != 0 && !variable.name.starts_with(LLVM_PREFIX) {
                let ty = self.ty(variable.ty)?;
                let ty = self.out.pointer(storage_class(variable.space)?, ty);
                self.variables[index] = Some(Value { id: self.out.id(), ty });
            }
        }
        for index in self.variables_in_order() {
            let (Some(value), variable) = (self.variables[index], &self.module.variables[index]) else { continue };
            let initialiser = (variable.initialiser)
                .filter(|&index| !matches!(self.module.values.get(index), Some(bitcode::Value::Undefined(_))));
            let initialiser = initialiser.map(|index| self.as_constant(|this| this.plain_value(index))).transpose()?;
            self.out.global(value, storage_class(variable.space)?, initialiser.map(|initialiser| initialiser.id));
            self.out.decorate(value.id, Decoration::Alignment, &[variable.alignment]);
            if variable.is_constant {
                self.out.decorate(value.id, Decoration::Constant, &[]);
            }
            match variable.initialiser {
                Some(_) => self.export(value.id, &variable.name, variable.linkage),
                None => self.out.link(value.id, &variable.name, LinkageType::Import),
            }
            self.note_uses(value.id);
        }
        Ok(())
    }

    /// Each variable after those that its initialiser points to. Where variables point at each other, SPIR-V has no
    /// valid order, but our reader needs none.
    fn variables_in_order(&self) -> Vec<usize> {
        let values = &self.module.values;
        let roots = (0..values.len()).rev().filter(|&index| matches!(values[index], bitcode::Value::Variable(_)));
        let mut pending: Vec<_> = roots.map(|index| (index, false)).collect();
        let (mut seen, mut order) = (FxHashSet::default(), Vec::new());
        while let Some((index, is_done)) = pending.pop() {
            let parts = match values.get(index) {
                Some(&bitcode::Value::Variable(variable)) if is_done => {
                    order.push(variable);
                    continue;
                }
                _ if !seen.insert(index) => continue,
                Some(&bitcode::Value::Variable(variable)) => {
                    pending.push((index, true));
                    self.module.variables[variable].initialiser.as_slice()
                }
                Some(bitcode::Value::Alias(target)) => std::slice::from_ref(target),
                Some(bitcode::Value::Aggregate(_, parts)) => parts,
                Some(bitcode::Value::Expression(operation)) => &operation.operands,
                _ => continue,
            };
            pending.extend(parts.iter().map(|&part| (part, false)));
        }
        order
    }
}
