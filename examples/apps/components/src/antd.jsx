import { DatePicker, Form, Select, TreeSelect } from "antd";
import { createRoot } from "react-dom/client";
import { onSave, page } from "./page.js";

const named = (title, children) => ({ title, value: title, children });
const TEAMS = [named("Research", [named("Optics"), named("Acoustics")]), named("Sales", [named("Export")])];
const ROOMS = Array.from({ length: 60 }, (_, n) => ({ value: `Room ${n + 1}` }));

function Booking() {
  const [form] = Form.useForm();
  onSave(() => ({ ...form.getFieldsValue(), day: form.getFieldValue("day")?.format("YYYY-MM-DD") }));
  return (
    <Form form={form} layout="vertical">
      <Form.Item name="team" label="Team"><TreeSelect treeData={TEAMS} treeDefaultExpandAll /></Form.Item>
      <Form.Item name="day" label="Day"><DatePicker /></Form.Item>
      <Form.Item name="room" label="Room"><Select options={ROOMS} /></Form.Item>
    </Form>
  );
}

createRoot(page("Room booking")).render(<Booking />);
