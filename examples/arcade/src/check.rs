//! Compares a client's world with the server's.

use std::collections::BTreeMap;

/// Quantisation is the only difference that is allowed.
const TOLERANCE: f32 = 0.02;

/// Numbers about a world, by name.
#[derive(Debug, Default, serde::Serialize, serde::Deserialize)]
pub struct Facts(BTreeMap<String, (Vec<f32>, bool)>);

impl Facts {
    /// Adds something that every client must have.
    pub fn add(&mut self, name: String, numbers: impl IntoIterator<Item = f32>) {
        self.0.insert(name, (numbers.into_iter().collect(), true));
    }

    /// Adds something that a client may lack, because it is not relevant or not its own.
    pub fn add_optional(&mut self, name: String, numbers: impl IntoIterator<Item = f32>) {
        self.0.insert(name, (numbers.into_iter().collect(), false));
    }
}

/// The first way in which a client is wrong.
pub fn difference(server: &Facts, client: &Facts) -> Option<String> {
    let wrong = client.0.iter().find_map(|(name, (ours, _))| match server.0.get(name) {
        None => Some(format!("{name} should be gone")),
        Some((theirs, _)) => {
            let is_same =
                ours.iter().zip(theirs).all(|(ours, theirs)| (ours - theirs).abs() <= TOLERANCE);
            (!is_same).then(|| format!("{name} is {ours:?} and should be {theirs:?}"))
        }
    });
    let mut required = server.0.iter().filter(|(_, (_, is_required))| *is_required);
    wrong.or_else(|| {
        required
            .find(|(name, _)| !client.0.contains_key(*name))
            .map(|(name, _)| format!("{name} is missing"))
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_wrong_surplus_or_missing_fact_is_named() {
        let facts = |pairs: &[(&str, f32)]| {
            let mut facts = Facts::default();
            pairs.iter().for_each(|(name, number)| facts.add((*name).to_owned(), [*number]));
            facts
        };
        let mut server = facts(&[("ball", 1.0)]);
        server.add_optional("spy".to_owned(), [2.0]);
        let verdict = |pairs| difference(&server, &facts(pairs));
        assert_eq!(verdict(&[("ball", 1.01)]), None);
        assert_eq!(
            verdict(&[("ball", 1.0), ("spy", 3.0)]).unwrap(),
            "spy is [3.0] and should be [2.0]"
        );
        assert_eq!(verdict(&[("ball", f32::NAN)]).unwrap(), "ball is [NaN] and should be [1.0]");
        assert_eq!(verdict(&[("ball", 1.0), ("ghost", 0.0)]).unwrap(), "ghost should be gone");
        assert_eq!(verdict(&[]).unwrap(), "ball is missing");
    }
}
