//! A room's state, in the form that each kind of rules gives it.

use crate::{Fault, Frame, Game, GameRules, Room};

impl<G: Game> Room<GameRules<G>> {
    /// The predicted current state. Call it again each time you draw.
    pub fn state(&mut self) -> Result<&G::State, Fault> {
        Ok(self.predict()?.state())
    }

    /// The newest state that no late event can change, and its frame. Declare winners from this.
    pub fn final_state(&mut self) -> Result<(Frame, &G::State), Fault> {
        let predictor = self.predictor()?;
        Ok((predictor.final_frame(), predictor.final_state().state()))
    }
}

#[cfg(feature = "script")]
mod script {
    use serde_json::Value;
    use thinwire_rollback::Simulation;
    use thinwire_script::GameSimulation;

    use crate::{Fault, Frame, Room, Script};

    impl Room<Script> {
        /// The predicted current state. Call it again each time you draw.
        pub fn state(&mut self) -> Result<Value, Fault> {
            read(self.predict()?)
        }

        /// The newest state that no late event can change, and its frame. Declare winners from
        /// this.
        pub fn final_state(&mut self) -> Result<(Frame, Value), Fault> {
            let predictor = self.predictor()?;
            Ok((predictor.final_frame(), read(predictor.final_state())?))
        }
    }

    fn read(game: &mut GameSimulation) -> Result<Value, Fault> {
        serde_json::from_str(&game.save()?).map_err(Fault::new)
    }
}
