//! Players' names, which come from strangers.

use netrole::{Admission, Options};

const MAX_NAME_LENGTH: usize = 12;

/// The name that a client gave.
pub fn name_in(options: &Options) -> &str {
    options.get("name").unwrap_or("Player")
}

/// Admits a client whose name the built-in font can draw.
pub fn admission(options: &Options) -> Admission {
    let name = name_in(options);
    if (1..=MAX_NAME_LENGTH).contains(&name.len())
        && name.bytes().all(|byte| (b' '..=b'~').contains(&byte))
    {
        Admission::Accept
    } else {
        Admission::Refuse(format!(
            "a name is 1 to {MAX_NAME_LENGTH} ASCII letters, digits or signs"
        ))
    }
}
