//! Cuts a failing script down to the steps that matter.

use super::script::Step;

/// Removes runs of steps, from half of the script down to single ones, for as long as `fails`.
pub fn shrink(mut steps: Vec<Step>, mut fails: impl FnMut(&[Step]) -> bool) -> Vec<Step> {
    let mut run = steps.len().div_ceil(2).max(1);
    loop {
        let (before, mut end) = (steps.len(), steps.len());
        while end > 0 {
            let start = end.saturating_sub(run);
            let shorter = [&steps[..start], &steps[end..]].concat();
            if fails(&shorter) {
                steps = shorter;
            }
            end = start;
        }
        if run == 1 && steps.len() == before {
            return steps;
        }
        run = run.div_ceil(2);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_steps_that_matter_are_left() {
        let fails = |steps: &[Step]| {
            let has =
                |time| steps.iter().any(|step| matches!(step, Step::RunMs(it) if *it == time));
            has(7) && has(8) && has(190)
        };
        let short = shrink((0..200).map(Step::RunMs).collect(), fails);
        assert_eq!(format!("{short:?}"), "[RunMs(7), RunMs(8), RunMs(190)]");
    }
}
