//! Noting where accesses and variables come from, for a program whose kernels are to be checked.

use cranelift_entity::PrimaryMap;

use super::Translator;
use crate::Result;
use crate::front::spirv::reader::Id;
use crate::front::spirv::symbols::Role;
use crate::ir::{DataVariable, Inlining, LocalVariable, Location, SlotData, SourceMap};

/// Between two variables of the program's data.
const GAP_BYTES: u64 = 256;

pub fn start(locals: &mut PrimaryMap<LocalVariable, SlotData>) -> SourceMap {
    let (meeting_place, (sites, local_names, variables)) =
        (locals.push(SlotData { size: 8, align: 4 }), Default::default());
    SourceMap { sites, local_names, variables, meeting_place }
}

impl Translator<'_, '_> {
    /// Gives what follows the line that is in force. Our libraries are not checked.
    pub(super) fn note_site(&mut self) {
        let (Some(map), Role::Unit(_) | Role::Import(_)) = (&mut self.linker.source_map, self.source.role) else {
            return;
        };
        let (file, line, column) = self.module.place_of(self.line).unwrap_or_default();
        let function = self.builder.function.name.clone();
        self.builder.site = map.sites.push(Location { file, line, column, function }).into();
        // Only a kernel knows what a pointer is meant to point into.
        self.builder.function.inlining = Some(Inlining::Always);
    }

    pub(super) fn note_local(&mut self, id: Id, variable: LocalVariable) {
        if let Some(map) = &mut self.linker.source_map {
            map.local_names.insert(variable, self.module.name(id).unwrap_or_default());
        }
    }

    pub(super) fn note_data(&mut self, id: Id, offset: u64, size: u64, is_read_only: bool) -> Result<()> {
        let Some(map) = &mut self.linker.source_map else { return Ok(()) };
        map.variables.push(DataVariable { name: self.module.name(id).unwrap_or_default(), offset, size, is_read_only });
        self.linker.data.allocate(GAP_BYTES, 1, false).map(drop)
    }
}
