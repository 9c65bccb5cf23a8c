//! Entry points. SPIR-V lets nothing call or export one, so each only calls its kernel's function.

use std::rc::Rc;

use rustc_hash::FxHashSet;
use spirv::{Capability, ExecutionMode, ExecutionModel, Op};

use super::super::bitcode::{self, Function, TypeIndex};
use super::super::writer::{Id, MOST_OPERANDS, Section, literal_string};
use super::Translator;
use crate::Result;

/// The table of the functions that construct C++'s program-scope objects.
const CONSTRUCTORS: &str = "llvm.global_ctors";
/// The scalar types by the numbers that `VecTypeHint` gives them.
const HINTED_TYPES: [&str; 7] = ["char", "short", "int", "long", "half", "float", "double"];

impl Translator<'_> {
    pub(super) fn define_entry_points(&mut self) -> Result<()> {
        let constructors = self.constructors().unwrap_or_default();
        let is_kernel = |index: &usize| {
            let function = &self.module.functions[*index];
            function.is_kernel && function.is_defined && !self.is_of_block(function) && !constructors.contains(index)
        };
        let kernels: Vec<_> = (0..self.module.functions.len()).filter(is_kernel).collect();
        let variables: FxHashSet<_> = self.out.interface().collect();
        for (position, &index) in constructors.iter().chain(&kernels).enumerate() {
            let (id, function) = (self.out.id(), &self.module.functions[index]);
            for (parameter, name) in self.forward(id, index)?.into_iter().zip(&function.body.notes.argument_names) {
                self.out.name(parameter.id, name);
            }
            let (name, mut interface) = (literal_string(&function.name), self.reached_from(id));
            interface.retain(|id| variables.contains(id));
            // Our reader does not need the list, so a kernel of more variables than it can hold still runs.
            interface.truncate(MOST_OPERANDS.saturating_sub(name.len() + 2));
            self.out.write(
                Section::EntryPoints,
                Op::EntryPoint,
                &[&[ExecutionModel::Kernel as u32, id], &name, &interface],
            );
            // Where the source allows contraction, clang has already made it a `mad`.
            self.mode(id, ExecutionMode::ContractionOff, &[]);
            if position < constructors.len() {
                self.out.require_version(1);
                self.mode(id, ExecutionMode::Initializer, &[]);
            }
            self.describe(id, function)?;
            self.out.check_size()?;
        }
        Ok(())
    }

    /// In the order of their priorities.
    fn constructors(&self) -> Option<Vec<usize>> {
        use bitcode::Value::{Aggregate, Function, Number};
        let table = self.module.variables.iter().find(|variable| variable.name == CONSTRUCTORS)?;
        let Aggregate(_, rows) = self.resolve(table.initialiser?)? else { return None };
        let row = |&row: &usize| {
            let Aggregate(_, fields) = self.resolve(row)? else { return None };
            let priority = if let Number(_, words) = self.resolve(*fields.first()?)? { words.first() } else { None };
            if let Function(index) = self.resolve(*fields.get(1)?)? { Some((priority, *index)) } else { None }
        };
        let mut rows: Vec<_> = rows.iter().filter_map(row).collect();
        rows.sort_by_key(|&(priority, _)| priority);
        Some(rows.into_iter().map(|(_, index)| index).collect())
    }

    fn reached_from(&self, start: Id) -> Vec<Id> {
        let (mut reached, mut seen, mut next) = (vec![start], FxHashSet::default(), 0);
        while let Some(id) = reached.get(next) {
            reached.extend(self.uses.get(id).into_iter().flatten().filter(|&&used| seen.insert(used)));
            next += 1;
        }
        reached
    }

    fn mode(&mut self, id: Id, mode: ExecutionMode, operands: &[u32]) {
        self.out.write(Section::ExecutionModes, Op::ExecutionMode, &[&[id, mode as u32], operands]);
    }

    /// The attributes, and the strings from which drivers answer queries about the arguments.
    fn describe(&mut self, id: Id, kernel: &Function) -> Result<()> {
        let notes = &kernel.body.notes;
        if let Some(sizes) = notes.work_group_size {
            self.mode(id, ExecutionMode::LocalSize, &sizes);
        }
        if let Some(sizes) = notes.work_group_size_hint {
            self.mode(id, ExecutionMode::LocalSizeHint, &sizes);
        }
        if let Some(size) = notes.sub_group_size {
            self.out.require(Capability::SubgroupDispatch);
            self.mode(id, ExecutionMode::SubgroupSize, &[size]);
        }
        if let Some((ty, is_signed)) = notes.vector_type_hint {
            self.hint_vector_type(id, &kernel.name, ty, is_signed)?;
        }
        for (subject, items) in [("type", &notes.argument_types), ("type_qual", &notes.argument_qualifiers)] {
            let list: String = items.iter().flat_map(|item: &Rc<str>| [item, ","]).collect();
            self.out.string(&format!("kernel_arg_{subject}.{}.{list}", kernel.name));
        }
        Ok(())
    }

    /// SPIR-V's own form of the hint has no signedness, so its spelling travels as a string.
    fn hint_vector_type(&mut self, id: Id, kernel: &str, ty: TypeIndex, is_signed: bool) -> Result<()> {
        let ty = self.ty(ty)?;
        let (lanes, is_float) = (self.out.lanes(ty), self.out.is_float(ty));
        let number = self.out.bits(ty).clamp(8, 64).ilog2() - if is_float { 0 } else { 3 };
        self.mode(id, ExecutionMode::VecTypeHint, &[if lanes > 1 { lanes << 16 } else { 0 } | number]);
        let (sign, lane) = (if is_signed || is_float { "" } else { "u" }, HINTED_TYPES[number as usize]);
        let lanes = if lanes > 1 { lanes.to_string() } else { String::new() };
        self.out.string(&format!("vec_type_hint.{kernel}.{sign}{lane}{lanes},"));
        Ok(())
    }
}
