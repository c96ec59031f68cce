//! Reads the calls of `emit`, `save`, `score` and `report`, which js/game.js passes on as JSON.

use serde_json::Value;
use thinwire_rollback::{Call, Emitted, Fault, PlayerId};

/// Reads one call from an array of its function's name and its arguments.
pub(crate) fn read_call(json: &str) -> Result<Call, Fault> {
    let [name, first, second, third]: [Value; 4] = serde_json::from_str(json)
        .map_err(|cause| Fault::new(format!("the arguments of a call cannot be read: {cause}")))?;
    let player = first.as_u64().and_then(|id| PlayerId::try_from(id).ok());
    let (call, usage) = match name.as_str().unwrap_or_default() {
        "emit" => (
            first.as_str().map(|name| Call::Emit(Emitted::new(name, second, third))),
            "`emit` takes a name as text, and then any data and a key",
        ),
        "save" => (
            player.map(|player| Call::Save(player, second)),
            "`save` takes a player's id, as a number, and an object",
        ),
        "score" => (
            (player.zip(second.as_str()).zip(third.as_f64()))
                .map(|((player, board), score)| Call::Score(player, board.into(), score)),
            "`score` takes a player's id, as a number, a leaderboard's name and a finite number",
        ),
        _ => return Ok(Call::Report(first)),
    };
    call.ok_or_else(|| Fault::new(format!("{usage}, and the call was {json:.200}")))
}
