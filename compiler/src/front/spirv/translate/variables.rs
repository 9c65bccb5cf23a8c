//! Variables of every address space.

use std::rc::Rc;

use spirv::{Decoration, Op, StorageClass};

use super::Translator;
use super::types::{Ty, storage_class};
use crate::Result;
use crate::front::spirv::reader::{Id, Instruction, invalid};
use crate::front::spirv::symbols::Symbol;
use crate::ir::{Access, Base, Def, Function, ProgramVariable, SlotData, Space, Type, Value};

/// The decorations by which SYCL names a variable for the host: the registered one, and its older draft.
const HOST_ACCESS: [u32; 2] = [Decoration::HostAccessINTEL as u32, 6147];

/// Larger alignments than this mean nothing to any device.
const MAX_ALIGNMENT: u32 = 4096;

impl Translator<'_, '_> {
    /// The address of a variable that is declared outside functions.
    pub(super) fn global_variable(&mut self, id: Id) -> Result<Value> {
        if let Some(built_in) = self.module.decoration(id, Decoration::BuiltIn) {
            let ty = self.variable_type(self.module.definition(id)?)?;
            let lanes = self.work_item_variable(built_in, &ty)?;
            let address = self.builder.function.add_slot(ty.size, ty.align);
            self.store_value(Access::plain(Space::Private, ty.align), address, &ty, &lanes);
            return Ok(address);
        }
        let symbol = self.linker.symbols.variable(self.source.role, id)?;
        let def = match self.linker.variables.get(&symbol.key()) {
            Some(&def) => def,
            None => Translator::new(self.linker, &symbol.source, &mut Function::default()).place_variable(&symbol)?,
        };
        Ok(self.builder.function.placeless(Type::I64, def))
    }

    fn place_variable(&mut self, symbol: &Symbol) -> Result<Def> {
        let variable = self.module.definition(symbol.id)?;
        let ty = self.variable_type(variable)?;
        let align = self.alignment_of(symbol.id, &ty)?;
        let def = match storage_class(variable.word(2)?)?.0 {
            StorageClass::Workgroup => {
                let variable = self.linker.locals.push(SlotData { size: ty.size, align });
                self.note_local(symbol.id, variable);
                Def::Address(Base::Local(variable), 0)
            }
            class @ (StorageClass::CrossWorkgroup | StorageClass::UniformConstant) => {
                let is_constant = class == StorageClass::UniformConstant;
                let read_only = is_constant || self.module.is_decorated(symbol.id, Decoration::Constant);
                let offset = self.linker.data.allocate(ty.size, align, read_only)?;
                self.note_data(symbol.id, offset, ty.size, read_only)?;
                if !is_constant {
                    let name = self.host_name(symbol.id);
                    self.linker.data.variables.push(ProgramVariable { name, offset, size: ty.size });
                }
                self.linker.uninitialised.push((symbol.clone(), offset));
                Def::Address(Base::Data, offset as i64)
            }
            class => return Err(invalid(format!("a variable of the class {class:?} stands outside functions"))),
        };
        self.linker.variables.insert(symbol.key(), def);
        Ok(def)
    }

    fn host_name(&self, id: Id) -> Option<String> {
        let host_access = HOST_ACCESS.iter().find_map(|&kind| self.module.decorations(id, kind).next());
        host_access.and_then(|operands| operands.string(1).ok()).or_else(|| Some(self.module.linkage(id)?.0))
    }

    /// The address of a variable that is declared in a function.
    pub(super) fn private_variable(&mut self, variable: Instruction) -> Result<Value> {
        let ty = self.variable_type(variable)?;
        let align = self.alignment_of(variable.word(1)?, &ty)?;
        let address = self.builder.function.add_slot(ty.size, align);
        if let Some(initialiser) = variable.initialiser() {
            let value = self.operand(initialiser)?;
            self.store_value(Access::plain(Space::Private, align), address, &value.ty, &value.lanes);
        }
        Ok(address)
    }

    fn variable_type(&mut self, variable: Instruction) -> Result<Rc<Ty>> {
        match variable.op() {
            Some(Op::Variable) => {
                let pointer = self.ty(variable.word(0)?)?.pointer()?;
                self.pointee(pointer)
            }
            Some(Op::UntypedVariableKHR) => self.ty(variable.word(3)?),
            _ => Err(invalid("a name is imported as a variable, but exported as something else")),
        }
    }

    /// The alignment of what a variable or a parameter points to.
    pub(super) fn alignment_of(&mut self, id: Id, ty: &Ty) -> Result<u32> {
        let asked = match self.module.decoration(id, Decoration::AlignmentId) {
            Some(constant) => self.constant_bits(constant)? as u32,
            None => self.module.decoration(id, Decoration::Alignment).unwrap_or(1),
        };
        Ok(ty.align.max(asked.min(MAX_ALIGNMENT).next_power_of_two()))
    }
}
