import "./styles/base.css";
import "./styles/dialogs.css";
import "./memory/frame.css";
import "./memory/views.css";
import { h, render } from "preact";
import { App } from "./memory/app.tsx";
import { connect } from "./sync/connection.ts";

document.documentElement.dataset.theme = localStorage.getItem("theme") ?? "";
const connection = await connect();
render(h(App, { connection }), document.body);
