"""A Streamlit form that saves what is sent in $STATE."""

import json
import os
from pathlib import Path

import streamlit as st

st.title("Greenhouse")
with st.form("settings"):
    settings = {
        "bed": st.text_input("Bed"),
        "crop": st.selectbox("Crop", ["Basil", "Chard", "Tomato"]),
        "humidity": st.slider("Humidity", 0, 100, 40, step=5),
        "lights": st.checkbox("Night lights"),
    }
    if st.form_submit_button("Apply"):
        Path(os.environ["STATE"], "saved.json").write_text(json.dumps(settings))
        st.success("The settings are applied.")
