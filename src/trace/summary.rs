//! The table of kernels, other commands and builds that is printed at exit.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use super::{Compilation, Work};
use crate::os::process;

#[derive(Clone, Copy, Default)]
struct Total {
    count: u64,
    nanoseconds: u64,
}

impl Total {
    fn add(&mut self, nanoseconds: u64) {
        self.count += 1;
        self.nanoseconds += nanoseconds;
    }

    fn columns(self) -> String {
        let (count, time) = (self.count, self.nanoseconds as f64);
        format!("{count:>9} {:>11.3} {:>11.1}", time / 1e6, time / 1e3 / count as f64)
    }
}

/// But for the total, all is of the last launch.
#[derive(Default)]
struct Kernel {
    total: Total,
    registers: Option<u32>,
    spilled_bytes: u32,
    local_bytes: u32,
    local_size: String,
}

#[derive(Default)]
pub struct Summary {
    kernels: BTreeMap<(String, u32), Kernel>,
    /// With their bytes.
    commands: BTreeMap<&'static str, (Total, u64)>,
    /// For each kind of compilation, those that were made and those that the cache held.
    compilations: [[Total; 2]; 2],
}

impl Summary {
    pub fn add_compilation(&mut self, what: Compilation, nanoseconds: u64, from_cache: bool) {
        self.compilations[what as usize][usize::from(from_cache)].add(nanoseconds);
    }

    pub fn add_work(&mut self, work: &Work, nanoseconds: u64) {
        match work {
            Work::Kernel(run) => {
                let kernel = self.kernels.entry((run.name.clone(), run.operations)).or_default();
                kernel.total.add(nanoseconds);
                (kernel.registers, kernel.spilled_bytes, kernel.local_bytes) =
                    (run.registers, run.spilled_bytes, run.local_bytes);
                kernel.local_size.clone_from(&run.local_size);
            }
            Work::Other { name, bytes } => {
                let (total, all_bytes) = self.commands.entry(name).or_default();
                total.add(nanoseconds);
                *all_bytes += bytes;
            }
        }
    }

    pub fn print(self) {
        const TIMES: &str = "    Count    Total ms     Mean us";
        let mut lines = Vec::new();
        let mut kernels: Vec<_> = self.kernels.iter().collect();
        kernels.sort_by_key(|(_, kernel)| Reverse(kernel.total.nanoseconds));
        let all = kernels.iter().map(|(_, kernel)| kernel.total.nanoseconds).sum::<u64>().max(1);
        if !kernels.is_empty() {
            lines.push(format!("{TIMES}   Share Registers Spilled B   Local B     Group  Kernel"));
        }
        for ((name, _), Kernel { total, registers, spilled_bytes, local_bytes, local_size }) in kernels {
            let (times, share) = (total.columns(), total.nanoseconds as f64 * 100.0 / all as f64);
            let registers = registers.map_or("-".into(), |count| count.to_string());
            lines.push(format!(
                "{times} {share:>6.1}% {registers:>9} {spilled_bytes:>9} {local_bytes:>9} {local_size:>9}  {name}"
            ));
        }
        if !self.commands.is_empty() {
            lines.push(format!("{TIMES}          MB    GB/s  Command"));
        }
        for (name, &(total, bytes)) in &self.commands {
            let (megabytes, rate) = (bytes as f64 / 1e6, bytes as f64 / total.nanoseconds.max(1) as f64);
            lines.push(format!("{} {megabytes:>11.1} {rate:>7.1}  {name}", total.columns()));
        }
        let names = ["builds", "builds from the cache", "pipelines", "pipelines from the cache"];
        let compilations = self.compilations.into_iter().flatten().zip(names).filter(|(total, _)| total.count > 0);
        let compilations: Vec<_> = compilations.map(|(total, name)| format!("{}  {name}", total.columns())).collect();
        if !compilations.is_empty() {
            lines.push(format!("{TIMES}  Compiling"));
        }
        lines.extend(compilations);
        // Scripts and launchers often only list the devices.
        if !lines.is_empty() {
            let (name, id) = (process::name(), std::process::id());
            crate::logger::tell(format_args!("summary of {name}, process {id}\n{}", lines.join("\n")));
        }
    }
}
