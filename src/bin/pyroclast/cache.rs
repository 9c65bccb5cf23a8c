//! `pyroclast cache`.

use std::io::Write;

use crate::Failure;

#[derive(clap::Args)]
pub struct Arguments {
    #[arg(value_enum, default_value_t = Action::Show)]
    action: Action,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Action {
    /// Print the folder, the number of entries and their size.
    Show,
    /// Remove every entry.
    Clear,
}

pub fn run(arguments: &Arguments, out: &mut dyn Write) -> Result<(), Failure> {
    let Some(cache) = &pyroclast::settings().compiler.cache else {
        return Ok(writeln!(out, "The cache is turned off.")?);
    };
    let folder = cache.folder();
    let usage = cache.usage().map_err(Failure::with_file(folder))?;
    let (entries, size) = (usage.entries, mebibytes(usage.bytes));
    match arguments.action {
        Action::Show => {
            let limit = mebibytes(cache.limit());
            writeln!(out, "Folder:  {}\nEntries: {entries}\nSize:    {size} of {limit}", folder.display())?;
        }
        Action::Clear => {
            cache.clear().map_err(Failure::with_file(folder))?;
            writeln!(out, "Removed {entries} entries ({size}) from {}", folder.display())?;
        }
    }
    Ok(())
}

fn mebibytes(bytes: u64) -> String {
    format!("{:.1} MiB", bytes as f64 / f64::from(1 << 20))
}
