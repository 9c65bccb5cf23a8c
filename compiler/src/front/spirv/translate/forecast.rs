//! Foresees from the call graph that inlining will pass a limit, since getting there can take a minute.

use rustc_hash::FxHashMap;
use spirv::Op;

use super::linker::Linker;
use crate::front::spirv::reader::Id;
use crate::front::spirv::symbols::{Role, Symbol};
use crate::{Result, limits};

/// The operations after which the first forecast is made. By then most callees' sizes are known, not guessed.
pub const FIRST_FORECAST: usize = 500_000;

/// The least size of each function that is still to be translated.
type Sizes = FxHashMap<(Role, Id), u64>;

impl Linker<'_> {
    /// Does nothing until the work has doubled since the last forecast.
    pub(super) fn forecast_growth(&mut self) -> Result<()> {
        if self.spent < self.next_forecast {
            return Ok(());
        }
        self.next_forecast = self.spent * 2;
        let (mut sizes, mut total) = (Sizes::default(), self.spent as u64);
        for unit in &self.symbols.units {
            for entry in &unit.module.entry_points {
                let kernel = Symbol { source: unit.clone(), id: entry.function };
                self.inlined_size(&kernel, &mut sizes, 0)?;
                // A kernel is one more copy of its function.
                total += sizes.get(&kernel.key()).unwrap_or(&0);
            }
        }
        limits::PROGRAM_VALUES.check(total + sizes.values().sum::<u64>())
    }

    fn inlined_size(&self, caller: &Symbol, sizes: &mut Sizes, depth: u32) -> Result<u64> {
        if let Some(size) = self.translated_size(caller).or_else(|| sizes.get(&caller.key()).copied()) {
            return Ok(size);
        }
        limits::NESTING.check(depth)?;
        // Recursion ends here, and is reported by the translation.
        sizes.insert(caller.key(), 0);
        let (module, mut size) = (&caller.source.module, 0);
        for call in module.function(caller.id)?.filter(|instruction| instruction.is(Op::FunctionCall)) {
            let id = call.word(2)?;
            let callee = match module.linkage(id) {
                Some((name, true)) => self.symbols.in_program(&name),
                _ => Some(Symbol { source: caller.source.clone(), id }),
            };
            size += callee.map_or(Ok(0), |callee| self.inlined_size(&callee, sizes, depth + 1))?;
        }
        limits::FUNCTION_VALUES.check(size)?;
        sizes.insert(caller.key(), size);
        Ok(size)
    }
}
