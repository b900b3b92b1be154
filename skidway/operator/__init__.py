"""The Kubernetes operator: one SkidwayTenant is one isolated Skidway."""
