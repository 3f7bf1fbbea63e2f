"""The checks behind `botyard doctor`. Each yields findings, and each fault names its fix."""
