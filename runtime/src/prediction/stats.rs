//! A client's counts of prediction.

/// How prediction has gone on a client.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
#[serde(default)]
#[non_exhaustive]
#[doc(alias("rollback", "misprediction"))]
pub struct PredictionStats {
    /// Calls of predicted methods that were run and sent.
    pub moves: u64,
    /// Calls that were neither: a second in one tick, one in a pause, or one too many on their way.
    pub refused: u64,
    /// How often the server's result for an actor differed from the prediction by more than rounding.
    pub corrections: u64,
    /// Moves that ran again.
    pub replayed: u64,
    /// How often the client went back: for corrections, for rounding, or for news of another's input.
    pub rollbacks: u64,
    /// Ticks that ran again for the predicted set.
    pub replayed_ticks: u64,
}
