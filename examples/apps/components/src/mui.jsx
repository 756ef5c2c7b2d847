import { Autocomplete, Checkbox, FormControl, FormControlLabel, InputLabel, ListItemText } from "@mui/material";
import { MenuItem, Select, Slider, Stack, Switch, TextField, Typography } from "@mui/material";
import { useState } from "react";
import { createRoot } from "react-dom/client";
import { onSave, page } from "./page.js";

function Order() {
  const [order, setOrder] = useState({ city: null, toppings: [], spice: 20, gift: false });
  const set = (key, value) => setOrder({ ...order, [key]: value });
  onSave(() => order);
  return (
    <Stack spacing={3}>
      <Autocomplete
        options={["Lima", "Lisbon", "Ljubljana", "Oslo", "Quito"]}
        onChange={(_, city) => set("city", city)}
        renderInput={(field) => <TextField {...field} label="City" />}
      />
      <FormControl>
        <InputLabel id="toppings">Toppings</InputLabel>
        <Select
          multiple
          labelId="toppings"
          label="Toppings"
          value={order.toppings}
          onChange={(event) => set("toppings", event.target.value.toSorted())}
          renderValue={(names) => names.join(", ")}
        >
          {["Basil", "Capers", "Leek", "Olives"].map((name) => (
            <MenuItem key={name} value={name}>
              <Checkbox checked={order.toppings.includes(name)} />
              <ListItemText primary={name} />
            </MenuItem>
          ))}
        </Select>
      </FormControl>
      <Typography id="spice">Spice</Typography>
      <Slider aria-labelledby="spice" step={10} value={order.spice} onChange={(_, to) => set("spice", to)} />
      <FormControlLabel label="Gift wrap" control={<Switch onChange={(_, on) => set("gift", on)} />} />
    </Stack>
  );
}

createRoot(page("Pizza order")).render(<Order />);
