//! The frame and the parts of the pages that the server renders.

use axum::http::StatusCode;
use axum::response::{Html, IntoResponse, Response};
use maud::{DOCTYPE, Markup, html};

use super::HttpError;
use crate::sentence::sentence;

pub fn document(title: &str, head: Markup, body: Markup) -> Html<String> {
    let document = html! {
        (DOCTYPE)
        html lang="en" {
            head {
                meta charset="utf-8";
                meta name="viewport" content="width=device-width, initial-scale=1";
                title { (title) " · Thinwire" }
                link rel="icon" href="/assets/icon.svg";
                link rel="stylesheet" href="/assets/style.css";
                link rel="stylesheet" href="/assets/forms.css";
                (head)
            }
            body { (body) }
        }
    };
    Html(document.into_string())
}

/// A narrow page, for forms and short messages. It has the status of the error, if there is one.
pub fn narrow(title: &str, error: Option<&HttpError>, content: Markup) -> Response {
    let body = html! {
        main.page.narrow {
            a.brand href="/" { "Thinwire" }
            h1 { (title) }
            @if let Some(error) = error { (alert(error)) }
            (content)
        }
    };
    let status = error.map_or(StatusCode::OK, |error| error.status);
    (status, document(title, html! {}, body)).into_response()
}

/// Takes the focus, so that the browser scrolls to it.
fn alert(error: &HttpError) -> Markup {
    html! { p.alert role="alert" tabindex="-1" autofocus { (sentence(&error.text)) } }
}

/// The forms of one page. An error is shown in the form that failed, or else above them all.
pub struct Forms<'a> {
    status: StatusCode,
    unshown: Option<&'a HttpError>,
}

impl<'a> Forms<'a> {
    pub fn new(error: Option<&'a HttpError>) -> Self {
        Self { status: error.map_or(StatusCode::OK, |error| error.status), unshown: error }
    }

    /// A form that posts to the page's own address. `action` says which of the page's forms it was.
    pub fn form(
        &mut self,
        has_failed: bool,
        action: &str,
        heading: &str,
        fields: Markup,
        button: &str,
    ) -> Markup {
        html! {
            form.card method="post" aria-label=(heading) {
                h2 { (heading) }
                input type="hidden" name="action" value=(action);
                (fields)
                @if let Some(error) = self.unshown.take_if(|_| has_failed) { (alert(error)) }
                button.primary { (button) }
            }
        }
    }

    /// The page around `content`, which holds the forms.
    pub fn page(self, title: &str, content: Markup) -> Response {
        (self.status, narrow(title, self.unshown, content)).into_response()
    }
}

pub fn name_field(value: &str) -> Markup {
    html! {
        label {
            "Name"
            input name="name" value=(value) required autocomplete="username" autocapitalize="none";
        }
    }
}

pub fn secret_field(label: &str, name: &str, autocomplete: &str) -> Markup {
    html! {
        label { (label) input type="password" name=(name) required autocomplete=(autocomplete); }
    }
}
